title: gr-sscsr
version: 0.1.0
brief: Names radio signals live, learning from few labels
tags: [machine learning, modulation recognition, fingerprinting, onnx]
author: [The gr-sscsr maintainers]
copyright_owner: [The gr-sscsr maintainers]
license: GPL-3.0-or-later
gr_supported_version: ["3.10"]
description: |-
  Finds each signal in an IQ stream and names its modulation, or the device that sent it.
  Models are trained from a few labelled and many unlabelled captures with SSCSR, and run in onnxruntime.
file_format: 1
