"""The keys that a model has, but that its other settings leave without effect."""

from asc.cli.config.given import LENGTH_KEYS
from asc.training.fitting import MemberSettings
from asc.training.recipe import Recipe
from asc.training.trainer.settings import TrainerSettings

AUDIO_ONLY = "sample_rate hop normalise n_bands lowest highest bins_per_octave filter_scale"
VALIDATION_ONLY = "limit_val_batches val_check_interval check_val_every_n_epoch num_sanity_val_steps inference_mode"
DESCENT_ONLY = (
    "max_epochs min_epochs max_steps min_steps max_time limit_train_batches overfit_batches accumulate_grad_batches "
    "precision gradient_clip_val gradient_clip_algorithm"
)


def unused_keys(member: MemberSettings, trainer: TrainerSettings, has_validation: bool) -> dict[str, str]:
    """Each key that does not matter to this member, with the reason."""
    recipe, extractor = member.recipe, member.extractor
    reasons: dict[str, str] = {}

    def add(group: str, keys: str, reason: str) -> None:
        reasons.update(dict.fromkeys((f"{group}.{key}" for key in keys.split()), reason))

    add("trainer", "limit_test_batches limit_predict_batches", "asc scores the test side itself")
    add("trainer", "use_distributed_sampler", "the ranks share each batch")
    add("trainer", "enable_checkpointing", "checkpoint_seconds sets that")
    if not has_validation:
        add("trainer", VALIDATION_ONLY, "there is no validation without data.validation=true or a callback")
    if getattr(getattr(recipe, "optimiser", None), "algorithm", None):
        add("optimiser", "momentum weight_decay", "optimiser.algorithm has its own arguments")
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
