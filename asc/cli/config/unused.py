"""The keys that a model has, but that its other settings leave without effect."""

from asc.cli.config.given import LENGTH_KEYS
from asc.training.fitting import MemberSettings
from asc.training.recipe import Recipe
from asc.training.trainer.settings import TrainerSettings

AUDIO_ONLY = "sample_rate hop normalise n_bands lowest bins_per_octave filter_scale"
DESCENT_ONLY = (
    "max_epochs min_epochs max_steps min_steps max_time limit_train_batches overfit_batches accumulate_grad_batches "
    "precision gradient_clip_val gradient_clip_algorithm"
)
OTHER_LOOPS = (
    "limit_val_batches limit_test_batches limit_predict_batches val_check_interval check_val_every_n_epoch "
    "num_sanity_val_steps inference_mode"
)


def unused_keys(member: MemberSettings, trainer: TrainerSettings) -> dict[str, str]:
    """Each key that does not matter to this member, with the reason."""
    recipe, extractor = member.recipe, member.extractor
    reasons: dict[str, str] = {}

    def add(group: str, keys: str, reason: str) -> None:
        reasons.update(dict.fromkeys((f"{group}.{key}" for key in keys.split()), reason))

    add("trainer", OTHER_LOOPS, "Lightning runs only its training loop here")
    add("trainer", "sync_batchnorm use_distributed_sampler", "a job runs on one device")
    add("trainer", "log_every_n_steps", "the curves have a row for each epoch")
    if trainer.max_epochs:
        reasons |= dict.fromkeys(LENGTH_KEYS, "trainer.max_epochs replaces the epochs of every stage")
    if extractor.frame_seconds is not None and type(extractor.front_end).__module__.startswith("asc."):
        add("features", AUDIO_ONLY, "a .npy spectrogram brings its own bands, frames and level")
    if isinstance(recipe, Recipe):  # a plug-in's need not be
        if not recipe.uses_gradient_descent:
            add("trainer", DESCENT_ONLY, f"{member.name} does not train by gradient descent")
        for keys, reason in recipe.unused_keys(extractor.front_end, trainer):
            add("model", keys, reason)
    return reasons
