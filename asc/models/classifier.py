"""What every classifier is, and what it may be able to do."""

from collections.abc import Callable
from typing import Any, ClassVar

from torch import Tensor, nn

from asc.errors import UserError
from asc.features.slices import Slices


class Classifier(nn.Module):
    """Rows -> (rows, classes) scores: logits, or log-probabilities. A row is a slice among its neighbours.

    Whatever is fitted, scalers included, is a parameter or a buffer.

    Args:
        **arguments: The subclass's own arguments, as primitives. With the weights they rebuild it.

    Example:
        class Linear(Classifier):
            kind = "linear"

            def __init__(self, n_features, n_classes):
                super().__init__(n_features=n_features, n_classes=n_classes)
                self.layer = nn.Linear(n_features, n_classes)

            def forward(self, rows):
                return self.layer(rows)
    """

    kind: ClassVar[str]  # its name in model files
    context: int = 0  # neighbours on each side: a row has (2 * context + 1) * features values
    explains_exactly: ClassVar[bool] = False
    reads_windows: ClassVar[bool] = False  # a detector's may map (windows, slices, features) in place of rows

    def __init__(self, **arguments: Any) -> None:
        super().__init__()
        self.arguments = arguments

    def over(self, slices: Slices, function: Callable[[Tensor], Tensor]) -> Tensor:
        """(slices, size) what a function gives for the slices, in the form in which this classifier takes them."""
        return slices.map_whole(function) if self.reads_windows else slices.map(function, self.context)

    def scores_and_features(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """`forward`, and the (rows, size) features in which a sound of no class stands apart: here the slice itself."""
        return self(rows), rows.unflatten(1, (2 * self.context + 1, -1))[:, self.context]

    def embed(self, rows: Tensor) -> Tensor:
        """The learned features of each row, (rows, size)."""
        raise UserError(f"A '{self.kind}' model learns no features. Embed with an NMF or a bottleneck model.")

    def dictionary_atoms(self) -> Tensor | None:
        """(atoms, features), if it has a dictionary. It must then also have `explain`."""
        return None

    def explain(self, rows: Tensor, label: int, centred: bool = True) -> Tensor:
        """(rows, 2 * atoms + 1): the activations, what each adds to the class's score, and a constant.

        The score is `centred` on the mean over the classes. Only taggers and detectors pass that, as False.
        """
        raise NotImplementedError

    def svm_inputs(self, rows: Tensor) -> Tensor:
        """(rows, size), standardised."""
        raise UserError(f"A '{self.kind}' model has no SVM, whose inputs this draws. Name svm, ae_bn or cl_bn runs.")
