id: sscsr_zmq_label_sink
label: SSCSR ZMQ Label Sink
category: '[SSCSR]'
flags: [python]

parameters:
- id: address
  label: Address
  dtype: string
  default: 'tcp://127.0.0.1:5555'
- id: format
  label: Format
  dtype: enum
  default: pmt
  options: [pmt, json]
  option_labels: [PMT, JSON]

inputs:
- {domain: message, id: labels, optional: false}

asserts:
- ${ '://' in address }

templates:
  imports: from gnuradio import sscsr
  make: |-
    sscsr.zmq_label_sink(${address}, '${format}')

documentation: |-
  Publishes label records on a ZeroMQ PUB socket, one a frame. GNU Radio's ZMQ SUB Message Source reads PMT; any language reads JSON.

  The default address is reachable from this computer alone. tcp://0.0.0.0:5555 opens it to the network, without a password.

file_format: 1
