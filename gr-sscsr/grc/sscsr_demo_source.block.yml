id: sscsr_demo_source
label: SSCSR Demo Source
category: '[SSCSR]'
flags: [python]

parameters:
- id: sample_rate
  label: Sample Rate (Hz)
  dtype: real
  default: samp_rate
- id: snr_db
  label: SNR (dB)
  dtype: real
  default: '20'

outputs:
- {domain: stream, dtype: complex}

asserts:
- ${ sample_rate >= 1000 }

templates:
  imports: from gnuradio.sscsr.modulators import demo_source
  make: |-
    demo_source(${sample_rate}, ${snr_db})

documentation: |-
  A simulated radio: twelve of GNU Radio's modulators in turn, one a second, off centre, through a noisy channel. Follow it with a Throttle.

file_format: 1
