format: 2
nodes:
  - first = Conv(x, w1, b1, pads=[1, 1])
  - wide_scaled = Div(first, sqrt(2))
  - wide_erf = Erf(wide_scaled)
  - wide_gate = Add(wide_erf, 1.0)
  - wide_twice = Mul(first, wide_gate)
  - wide = Mul(wide_twice, 0.5)
  - second = Conv(wide, w2, b2, pads=[1, 1], strides=[2])
  - active_scaled = Div(second, sqrt(2))
  - active_erf = Erf(active_scaled)
  - active_gate = Add(active_erf, 1.0)
  - active_twice = Mul(second, active_gate)
  - active = Mul(active_twice, 0.5)
  - by_frame = Transpose(active, perm=[0, 2, 1])
  - y = Add(by_frame, positions)
sizes: {batch: 1}
inputs:
  x: {shape: [batch, bands, frames], range: [-1, 1.5]}
  w1: {shape: [width, bands, 3], weights: true}
  b1: {shape: [width], range: [-0.5, 0.5], constant: true}
  w2: {shape: [width, width, 3], weights: true}
  b2: {shape: [width], range: [-0.5, 0.5], constant: true}
  positions: {shape: [frames / 2, width], range: [-1, 1], constant: true}
tasks:
  - id: stem_whisper_tiny
    about: The stem of Whisper-tiny's encoder, on the spectrogram of 30 seconds of speech.
    sizes: {bands: 80, frames: 3000, width: 384}
    other_shapes:
      - {batch: 2, bands: 5, frames: 23, width: 19}
      - {bands: 13, frames: 4, width: 9}
