agent: bureau
script: ../scripts/bureau.yaml
inputs:
  - Our 4,200-word e-bike manual needs German and French. It covers the battery and the torque sensor.
  - >-
    Rush job: a 900-word recall notice about a charger, into Czech, Danish, Dutch, Finnish, French, German, Italian,
    Polish, Spanish and Swedish.
