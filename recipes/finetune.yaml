# Plain fine-tuning on the references: the thesis's step 1, and the control for any other recipe.
model: google/flan-t5-small
steps:
  # For only the better-supported references: --set filter.skip=false
  - filter:
      skip: true
      by: factsum
      share: 0.5
  - finetune:
      learning_rate: 2.0e-4
