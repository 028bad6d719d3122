id: sscsr_zmq_label_source
label: SSCSR ZMQ Label Source
category: '[SSCSR]'
flags: [python]

parameters:
- id: address
  label: Address
  dtype: string
  default: 'tcp://127.0.0.1:5555'

outputs:
- {domain: message, id: labels, optional: false}

asserts:
- ${ '://' in address }

templates:
  imports: from gnuradio import sscsr
  make: |-
    sscsr.zmq_label_source(${address})

documentation: |-
  Subscribes to a label sink of either format. Frames that are not label records are reported and dropped.

file_format: 1
