id: sscsr_display
label: SSCSR Qt Display
category: '[SSCSR]'
flags: [python]

parameters:
- id: sample_rate
  label: Sample Rate (Hz)
  dtype: real
  default: samp_rate
- id: center_freq
  label: Center Frequency (Hz)
  dtype: real
  default: '0'
- id: seconds
  label: History (s)
  dtype: real
  default: '8'
  hide: part
- id: gui_hint
  label: GUI Hint
  dtype: gui_hint
  default: ''
  hide: part

inputs:
- {domain: stream, dtype: complex}
- {domain: message, id: labels, optional: false}

asserts:
- ${ sample_rate > 0 }
- ${ seconds > 0 }

templates:
  imports: from gnuradio import sscsr
  make: |-
    sscsr.display(${sample_rate}, ${center_freq}, ${seconds})
    self._${id}_win = self.${id}.qwidget()
    ${gui_hint() % ('self._' + id + '_win')}
  callbacks:
  - set_tuning(${sample_rate}, ${center_freq})

documentation: |-
  A waterfall with a labelled box on each signal, and a table of the latest. Give it the stream that the classifier gets, and the classifier's labels.

file_format: 1
