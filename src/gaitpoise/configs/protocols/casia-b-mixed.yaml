# OpenGait's optional "cross view gallery" protocol.
name: casia-b-mixed
matching: mixed-views
gallery: [nm-02, bg-02, cl-02]
probes: {NM: [nm-01], BG: [bg-01], CL: [cl-01]}
train_subjects: 74
test_subjects: 50
numbered: true
