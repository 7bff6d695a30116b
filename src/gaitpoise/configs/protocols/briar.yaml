# POISE's Table 5. The paper gives the size of its split, but not its subjects.
name: briar
train_subjects: 60
test_subjects: 27
ranks: [1, 3, 5]
