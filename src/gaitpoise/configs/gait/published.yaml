# GaitBase as published for CASIA-B, which is what the defaults are. It takes hours on a GPU.
loop: {steps: 60000}
