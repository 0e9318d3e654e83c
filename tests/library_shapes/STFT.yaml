operator: STFT
tasks:
  - id: mixed_radices
    attributes: {onesided: 1}
    inputs: {signal: [2, 300, 1], frame_step: {data: 16}, window: [60]}
  - id: odd_length_without_a_window
    attributes: {onesided: 1}
    inputs: {signal: [1, 90, 1], frame_step: {data: 5}, frame_length: {data: 21}}
  - id: both_sides
    attributes: {onesided: 0}
    inputs: {signal: [1, 90, 1], frame_step: {data: 9}, window: [16]}
  - id: complex_signal
    attributes: {onesided: 0}
    inputs: {signal: [1, 70, 2], frame_step: {data: 4}, frame_length: {data: 32}}
