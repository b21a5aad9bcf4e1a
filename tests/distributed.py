"""Started by torchrun, with a method's name, a model, and a folder that holds the data."""

import subprocess
import sys

import torch
from datasets import load_from_disk
from safetensors.torch import load_file

import hf_factsum


def weights_from_two_processes(method, model, data, folder):
    data.save_to_disk(folder / "data")
    launch = ["--nproc_per_node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *launch, __file__, method, model, folder], check=True
    )
    return load_file(folder / "two/model.safetensors")


if __name__ == "__main__":
    method, model, folder = sys.argv[1:]
    args = getattr(hf_factsum, f"{method}TrainingArguments")(
        f"{folder}/two",
        use_cpu=True,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=2,
        num_train_epochs=1,
        disable_dropout=True,
        optim="sgd",
        learning_rate=1e-3,
        warmup_steps=0,
        max_grad_norm=0,
        save_strategy="no",
    )
    assert args.world_size == 2
    trainer = getattr(hf_factsum, f"{method}Trainer")(model, args, train_dataset=load_from_disk(f"{folder}/data"))
    trainer.train()
    trainer.save_model()
    # A rank that exits with its process group alive can abort while the group's threads are torn down.
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
