id: sscsr_classifier
label: SSCSR Classifier
category: '[SSCSR]'
flags: [python]

parameters:
- id: model
  label: Model
  dtype: file_open
  default: ''
- id: sample_rate
  label: Sample Rate (Hz)
  dtype: real
  default: samp_rate
- id: center_freq
  label: Center Frequency (Hz)
  dtype: real
  default: '0'
- id: live
  label: Input Is a Radio
  dtype: bool
  default: 'False'
  options: ['True', 'False']
  option_labels: ['Yes', 'No']
  hide: part
- id: detect
  label: Find Signals
  dtype: bool
  default: 'True'
  options: ['True', 'False']
  option_labels: ['Yes', 'No']
  category: Advanced
  hide: part
- id: interval
  label: Interval (s)
  dtype: real
  default: '1.0'
  category: Advanced
  hide: part
- id: sensitivity
  label: Sensitivity
  dtype: real
  default: '0.5'
  category: Advanced
  hide: part
- id: threads
  label: Threads
  dtype: int
  default: '1'
  category: Advanced
  hide: part
- id: provider
  label: Run On
  dtype: enum
  default: auto
  options: [auto, cpu, cuda]
  option_labels: [Automatic, CPU, CUDA]
  category: Advanced
  hide: part
- id: source
  label: Receiver Name
  dtype: string
  default: ''
  category: Advanced
  hide: part

inputs:
- {domain: stream, dtype: complex}
- {domain: message, id: control, optional: true}

outputs:
- {domain: message, id: labels, optional: true}

asserts:
- ${ sample_rate > 0 }
- ${ threads >= 1 }
- ${ interval >= 0 }
- ${ 0 <= sensitivity <= 1 }

templates:
  imports: from gnuradio import sscsr
  make: |-
    sscsr.classifier(
        model=${model}, sample_rate=${sample_rate}, center_freq=${center_freq},
        detect=${detect}, threads=${threads}, provider='${provider}', interval=${interval},
        sensitivity=${sensitivity}, source=${source}, live=${live})
  callbacks:
  - set_model(${model})
  - set_sample_rate(${sample_rate})
  - set_center_freq(${center_freq})
  - set_detect(${detect})
  - set_interval(${interval})
  - set_sensitivity(${sensitivity})

documentation: |-
  Finds each signal in the stream and names it, or says "unknown".

  Model: an .onnx file from `sscsr export`. Empty: the bundled modulation model.
  Center Frequency: 0 gives frequencies as offsets. With 0, the radio's rx_freq tags are followed.
  Input Is a Radio: date records by the computer's clock, and skip samples when they come too fast, rather than make the source wait.
  Find Signals: No classifies every window as it is, noise or not.
  Interval: seconds between the records of a signal that goes on; 0 for each window.
  Sensitivity: from 0, for only what is surely a signal, to 1, for all that may be one.

  The port "labels" gives one dict for each transmission. The port "control" takes a dict or a pair that sets model, sample_rate, center_freq, detect, interval or sensitivity. A bad value is reported, and the old one stays.

file_format: 1
