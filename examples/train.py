"""Train, test and predict from Python: `python train.py`. It downloads nothing."""

import relzoo
from relzoo.training import evaluate

result = relzoo.train("pcnn/sample", {"model.word_size": 50, "model.position_size": 20, "trainer.max_epochs": 10})
evaluation = evaluate(result.checkpoint_path)
print(f"validation F1 {result.val_f1:.1f}, test F1 {evaluation.f1:.1f}")

[prediction] = relzoo.load(result.run_directory).predict("The <e1>fire</e1> was caused by a <e2>spark</e2>.")
print(prediction.label, prediction.score)
