"""The settings that a model has, but that its other settings leave without effect."""

from typing import Any

from asc.cli.given import LENGTH_KEYS
from asc.training.bottleneck import AUGMENTED, FrameNetworkRecipe
from asc.training.members import Member
from asc.training.svm import SVMRecipe
from asc.training.tnmf import NMFRecipe, TNMFRecipe

AUGMENTATION = "level_db equaliser_db shift_bands"
AUDIO_ONLY = "sample_rate hop normalise n_bands lowest bins_per_octave filter_scale"
DESCENT_ONLY = (
    "max_epochs min_epochs max_steps min_steps max_time limit_train_batches overfit_batches accumulate_grad_batches "
    "precision gradient_clip_val gradient_clip_algorithm"
)
OTHER_LOOPS = (
    "limit_val_batches limit_test_batches limit_predict_batches val_check_interval check_val_every_n_epoch "
    "num_sanity_val_steps inference_mode"
)


def without_effect(member: Member, trainer: dict[str, Any]) -> dict[str, str]:
    """Each key that does not matter to this member, with the reason."""
    recipe, extractor = member.recipe, member.extractor
    reasons: dict[str, str] = {}

    def add(group: str, keys: str, reason: str) -> None:
        reasons.update(dict.fromkeys((f"{group}.{key}" for key in keys.split()), reason))

    add("trainer", OTHER_LOOPS, "Lightning runs only its training loop here")
    add("trainer", "sync_batchnorm use_distributed_sampler", "a job runs on one device")
    add("trainer", "log_every_n_steps", "the curves have a row for each epoch")
    if trainer["max_epochs"]:
        reasons |= dict.fromkeys(LENGTH_KEYS, "trainer.max_epochs replaces the epochs of every stage")
    if type(recipe) in (NMFRecipe, SVMRecipe):
        add("trainer", DESCENT_ONLY, f"{member.name} does not train by gradient descent")
    if extractor.frame_seconds is not None and type(extractor.front_end).__module__.startswith("asc."):
        add("features", AUDIO_ONLY, "a .npy spectrogram brings its own bands, frames and level")
    if isinstance(recipe, NMFRecipe) and recipe.solver == "exact":
        add("model", "steps", "the exact solver runs until it has converged")
    if isinstance(recipe, TNMFRecipe) and (trainer["max_epochs"] or recipe.epochs) == 1:
        add("model", "later_iterations", "there is only one epoch")
    if isinstance(recipe, SVMRecipe) and recipe.svm == "exact":
        add("model", "landmarks", "the exact SVM has no landmarks")
    if isinstance(recipe, FrameNetworkRecipe):
        if not isinstance(extractor.front_end, AUGMENTED):
            add("model", AUGMENTATION, "only features=fbank and fbank_conventional are augmented")
        if not recipe.context:
            add("model", "centring", "with model.context=0 a window is one frame")
        if recipe.paper:
            add("model", f"centring {AUGMENTATION}", "model.paper=true has no centring or augmentation")
    return reasons
