"""Started by torchrun: trains the model in the first argument on the data in the second."""

import sys

from datasets import load_from_disk

from hf_factsum import BrioTrainer, BrioTrainingArguments

model, folder = sys.argv[1:]
args = BrioTrainingArguments(
    f"{folder}/two",
    use_cpu=True,
    per_device_train_batch_size=1,
    gradient_accumulation_steps=2,
    optim="sgd",
    learning_rate=1e-3,
    warmup_steps=0,
    max_grad_norm=0,
    save_strategy="no",
)
assert args.world_size == 2
trainer = BrioTrainer(model, args, train_dataset=load_from_disk(f"{folder}/data"))
trainer.train()
trainer.save_model()
