name: casia-b
matching: cross-view
unmated: miss
gallery: [nm-01, nm-02, nm-03, nm-04]
probes: {NM: [nm-05, nm-06], BG: [bg-01, bg-02], CL: [cl-01, cl-02]}
train_subjects: 74
test_subjects: 50
numbered: true
