# Plain fine-tuning on the references: the thesis's step 1, and the control for any other recipe.
model: google/flan-t5-small
steps:
  - finetune:
      learning_rate: 2.0e-4
