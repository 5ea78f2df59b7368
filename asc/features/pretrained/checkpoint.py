"""Finds an encoder's files, in a folder or at Hugging Face, and reads them. Only JSON and safetensors are opened."""

import json
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from asc.errors import Unreachable, UserError
from asc.files import content_digest, digest, typed_path

CONFIG, PREPROCESSOR, PROCESSOR = "config.json", "preprocessor_config.json", "processor_config.json"
WEIGHTS, INDEX = "model.safetensors", "model.safetensors.index.json"
LAYER = re.compile(r"(?:^encoder\.|^)layers?\.(\d+)\.")

log = logging.getLogger(__name__)


class Family(NamedTuple):
    prefix: str  # of the encoder's tensors in a checkpoint, as a regular expression
    useful_share: float  # of its layers. The later ones of a speech model keep little but the words


FAMILIES = {  # by `model_type`
    "whisper": Family(r"(model\.)?encoder\.|(?=conv|embed_positions|layer)", 2 / 3),
    "wav2vec2": Family(r"wav2vec2\.|(?=feature_|encoder\.|masked_spec)", 1 / 2),
    "audio-spectrogram-transformer": Family(r"audio_spectrogram_transformer\.|(?=embeddings|encoder\.|layer)", 1),
}


class Checkpoint(NamedTuple):
    revision: str  # the commit at Hugging Face, or the digest of a folder's files
    settings: dict[str, Any]  # config.json, with preprocessor_config.json under `preprocessor`
    weights: tuple[Path, ...]

    @property
    def family(self) -> Family:
        return FAMILIES[self.settings["model_type"]]

    @property
    def n_layers(self) -> int:
        return self.settings.get("encoder_layers") or self.settings["num_hidden_layers"]


def find_checkpoint(encoder: str, revision: str | None) -> Checkpoint:
    """A model that was downloaded before is used as it is, without the network."""
    folder = typed_path(encoder)
    in_folder = folder.is_dir()
    find = partial(_in_folder, folder) if in_folder else partial(_from_hub, encoder, revision)
    if not (config := find(CONFIG)):
        raise UserError(f"features.encoder={encoder} has no {CONFIG}. Name a model that transformers saved.")
    if (kind := (settings := _read_json(config)).get("model_type")) not in FAMILIES:
        raise UserError(f"features.encoder={encoder} is a '{kind}' model. Choose a Whisper, wav2vec 2.0 or AST model.")
    if not in_folder:  # the other files come from the same commit
        find = partial(_from_hub, encoder, config.parent.name)
    settings["preprocessor"], weights = _preprocessor(find), _weights(encoder, find)
    found = digest(settings, list(map(content_digest, weights))) if in_folder else config.parent.name
    if in_folder and revision not in (None, found):
        raise UserError(f"The files in {encoder} have the revision {found}, not {revision}. Leave the revision out.")
    return Checkpoint(found, settings, weights)


@lru_cache(maxsize=1)  # each job of a sweep saves them
def read_tensors(weights: tuple[Path, ...], prefix: str, n_layers: int, revision: str) -> dict[str, Tensor]:
    """The encoder's up to a layer, under the checkpoint's own names: transformers will always read those."""
    from safetensors import SafetensorError, safe_open

    tensors = {}
    for path in weights:
        try:
            with safe_open(path, "pt") as file:
                for start in filter(None, map(re.compile(prefix).match, file.keys())):
                    name = start.string[start.end() :]
                    if not (layer := LAYER.match(name)) or int(layer[1]) < n_layers:
                        tensors[name] = _compact(file.get_tensor(start.string))
        except SafetensorError as error:
            raise UserError(f"{path} is cut off or damaged ({error}). Delete it, and fetch it again.") from error
    return tensors


def _compact(tensor: Tensor) -> Tensor:
    """Whisper was trained in float16, which loses nothing and halves a model's file."""
    half = tensor.half()
    return (half if torch.equal(half.to(tensor.dtype), tensor) else tensor).clone()


def _preprocessor(find: Callable[[str], Path | None]) -> dict[str, Any]:
    """transformers 5 saves these settings inside a processor's."""
    if own := find(PREPROCESSOR):
        return _read_json(own)
    return _read_json(whole).get("feature_extractor", {}) if (whole := find(PROCESSOR)) else {}


def _weights(encoder: str, find: Callable[[str], Path | None]) -> tuple[Path, ...]:
    if whole := find(WEIGHTS):
        return (whole,)
    names = sorted({*_read_json(index).get("weight_map", {}).values()}) if (index := find(INDEX)) else []
    shards = [find(Path(name).name) for name in names if name.endswith(".safetensors")]
    if not (shards and all(shards)):
        raise UserError(
            f"features.encoder={encoder} has no {WEIGHTS}, or lacks a part of it. asc never loads pickled weights, "
            "such as pytorch_model.bin. Choose another model, or convert this one to safetensors."
        )
    return tuple(filter(None, shards))


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise UserError(f"{path} is not a model's settings in JSON ({error}). Fetch or save it again.") from error


def _in_folder(folder: Path, name: str) -> Path | None:
    return path if (path := folder / name).is_file() else None


def _from_hub(encoder: str, revision: str | None, name: str) -> Path | None:
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it reports each retry
    try:
        if (known := try_to_load_from_cache(encoder, name, revision=revision)) is not None:
            return Path(known) if isinstance(known, str) else None  # or it knows that there is no such file
        if name == WEIGHTS:
            log.info("Downloading %s from Hugging Face. Later runs need no network.", encoder)
        with suppress(errors.RemoteEntryNotFoundError):
            return Path(hf_hub_download(encoder, name, revision=revision))
        return None
    except (errors.HFValidationError, errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        wanted = f"features.encoder={encoder}" + f" at {revision}" * bool(revision)
        raise UserError(f"{wanted} is no folder, and no model that you can read at Hugging Face.") from error
    except Exception as error:  # its HTTP client's errors share no class with its own
        raise Unreachable(
            f"The encoder {encoder} cannot be downloaded from Hugging Face ({type(error).__name__}). Its first use "
            "needs its exact name, a network and disk space. Without a network, use model=scratch, which has no "
            "pretrained weights, or give features.encoder=FOLDER."
        ) from error
