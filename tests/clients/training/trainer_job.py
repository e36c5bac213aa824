"""The job of zero_job.py, through transformers' Trainer with ZeRO-3 and offload.

`deepspeed trainer_job.py begin` stops at a checkpoint, and `resume` goes on to the end.
"""

import sys
from pathlib import Path

import transformers
import zero_job


class Progress(transformers.TrainerCallback):
    steps = 0

    def on_step_end(self, args, state, control, **_):
        self.steps += 1
        if state.global_step == zero_job.STEPS_BEFORE_SAVING:
            control.should_save = control.should_training_stop = True


def main(part):
    configuration = zero_job.configuration("3-overlap-offload")
    configuration["zero_optimization"]["stage3_gather_16bit_weights_on_model_save"] = True
    settings = transformers.TrainingArguments(
        "checkpoints",
        deepspeed=configuration,
        max_steps=zero_job.STEPS,
        per_device_train_batch_size=zero_job.ROWS,
        gradient_accumulation_steps=zero_job.ACCUMULATED,
        max_grad_norm=zero_job.LARGEST_NORM,
        learning_rate=zero_job.ADAM["lr"],
        adam_epsilon=zero_job.ADAM["eps"],
        weight_decay=zero_job.ADAM["weight_decay"],
        lr_scheduler_type="constant",
        train_sampling_strategy="sequential",
        save_strategy="no",
        report_to="none",
    )
    rows = [{"input_ids": row, "labels": row} for row in zero_job.batches().flatten(0, -2)]
    model, progress = transformers.AutoModelForCausalLM.from_pretrained("model"), Progress()
    trainer = transformers.Trainer(model, settings, train_dataset=rows, callbacks=[progress])
    trainer.train(resume_from_checkpoint=part == "resume")
    trainer.save_model("trained")
    Path(f"{part}.steps").write_text(str(progress.steps))


if __name__ == "__main__":
    main(sys.argv[-1])
