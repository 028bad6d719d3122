id: sscsr_radio
label: SSCSR Radio
category: '[SSCSR]'
flags: [python, throttle]

parameters:
- id: device
  label: Device
  dtype: string
  default: driver=rtlsdr
- id: sample_rate
  label: Sample Rate (Hz)
  dtype: real
  default: samp_rate
- id: center_freq
  label: Center Frequency (Hz)
  dtype: raw
  default: 433.92e6
- id: gain
  label: Gain (dB)
  dtype: raw
  default: None
- id: ppm
  label: Crystal Error (ppm)
  dtype: raw
  default: None
  hide: part
- id: dwell
  label: Dwell (s)
  dtype: real
  default: '1.0'
  hide: part

outputs:
- {domain: stream, dtype: complex}

asserts:
- ${ sample_rate > 0 }
- ${ dwell > 0 }

templates:
  imports: from gnuradio import sscsr
  make: sscsr.radio(${device}, ${sample_rate}, ${center_freq}, gain=${gain}, ppm=${ppm}, dwell=${dwell})
  callbacks:
  - set_center_freq(${center_freq})

documentation: |-
  A receiver whose tags give the true frequency, rate and clock time of every sample. Leave the centre of the classifier after it at 0.

  Device: a SoapySDR device string such as driver=hackrf, or rtl_tcp://HOST:PORT.
  Sample Rate: fixed while the flowgraph runs.
  Center Frequency: one, or a list to scan, with Dwell seconds at each. It can be changed while the flowgraph runs.
  Gain: None is automatic, or the middle of the range on a radio with no automatic gain.

file_format: 1
