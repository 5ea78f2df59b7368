"""Fitting and calibrating Gaussian-kernel SVMs. Labels are 0 to K - 1, and each occurs."""

import torch
from torch import Tensor, nn

from asc.nn.linear import linear, matmul
from asc.nn.svm import KernelSVM, PairwiseSVM, gaussian_kernel

JITTER = 1e-4  # on the landmarks' kernel: it bounds the coefficients of landmarks that are nearly the same
PRECONDITIONER_ROWS = 8  # for each landmark
MOST_STEPS = 200
LINE_STEPS = 3
SMALL_LOSS = 0.1  # for a row: classes that separate would else be polished for all the steps, to no gain


@torch.no_grad()
def fit_nystroem(
    rows: Tensor, labels: Tensor, cost: float, gamma: float, n_landmarks: int, tolerance: float = 1e-3
) -> KernelSVM:
    """For each class minimise a' L a / 2 + cost * sum(max(0, 1 - y (K a + b))^2), with y = +1 for it, -1 for the rest.

    `labels` may also be (rows, classes) shares, where a row has several classes or none.
    K is the kernel between rows and landmarks, and L among the landmarks. This is a linear SVM on the Nystroem
    features K L^(-1/2), which are never formed. The rows must be in random order: the first are the landmarks.
    Conjugate gradients run until a step lowers the objective by less than `tolerance` of it.
    """
    landmarks = rows[:n_landmarks]
    size = len(landmarks)
    members = nn.functional.one_hot(labels) if labels.ndim == 1 else labels >= 0.5
    signs = members.T.contiguous().to(rows) * 2 - 1
    # One more column, of ones, carries the bias, which is not penalised.
    kernel = rows.new_ones(len(rows), size + 1)
    for block, values in zip(rows.split(1024), kernel.split(1024), strict=True):
        values[:, :size] = gaussian_kernel(block, landmarks, gamma)
    penalty = nn.functional.pad(kernel[:size, :size].double(), (0, 1, 0, 1))
    penalty.diagonal()[:size] += JITTER

    solution = _minimise(kernel, signs, penalty / (2 * cost), tolerance)
    svm = KernelSVM(rows.shape[1], size, len(signs), gamma).to(rows.device)
    svm.load_state_dict({"support": landmarks, "coefficients": solution[:, :-1], "bias": solution[:, -1]})
    return svm


def _minimise(kernel: Tensor, signs: Tensor, penalty: Tensor, tolerance: float) -> Tensor:
    """Minimise a' penalty a + |max(0, 1 - signs * kernel a)|^2 for all classes at once, in two products a step."""
    # The Hessian if every row were inside the margin, estimated from some of them. Float32 would lose its small axes.
    sample = kernel[-PRECONDITIONER_ROWS * len(penalty) :].double()
    factor = torch.linalg.cholesky(penalty + sample.T @ sample * (len(kernel) / len(sample)))

    solution = penalty.new_zeros(len(signs), len(penalty))
    direction, last_scaled = torch.zeros_like(solution), torch.zeros_like(solution)
    last_norm = solution.new_full((len(signs), 1), torch.inf)
    slack, objective = torch.ones_like(signs), float(signs.numel())
    for _ in range(MOST_STEPS):
        pull = solution @ penalty
        descent = matmul(slack.relu().mul_(signs), kernel).double() - pull
        scaled = torch.cholesky_solve(descent.T, factor).T
        polak_ribiere = (_dot(descent, scaled - last_scaled) / last_norm).nan_to_num(0, 0, 0).clamp(min=0)
        direction, last_scaled, last_norm = scaled + polak_ribiere * direction, scaled, _dot(descent, scaled)

        change = linear(kernel, direction.to(kernel)).T.contiguous().mul_(signs)
        step = _line_minimum(slack, change, _dot(pull, direction), _dot(direction @ penalty, direction))
        solution += step * direction
        slack -= step.to(slack) * change
        before, objective = objective, (_dot(solution @ penalty, solution).sum() + slack.relu().square_().sum()).item()
        if before - objective < tolerance * max(objective, SMALL_LOSS * len(kernel)):
            break
    return solution


def _line_minimum(slack: Tensor, change: Tensor, slope: Tensor, curvature: Tensor) -> Tensor:
    """Newton's method for each class's t in 2 slope t + curvature t^2 + |max(0, slack - t change)|^2."""
    step, squares = torch.zeros_like(slope), change.square()
    for _ in range(LINE_STEPS):
        inside = slack.addcmul(step.to(slack), change, value=-1).relu_()
        first = slope + curvature * step - _dot(inside, change)
        step -= (first / (curvature + _dot(inside.sign_(), squares))).nan_to_num(0, 0, 0)
    return step


def _dot(left: Tensor, right: Tensor) -> Tensor:
    return (left * right).sum(1, keepdim=True)


def fit_exact(rows: Tensor, labels: Tensor, cost: float, gamma: float) -> PairwiseSVM:
    """libsvm's hinge-loss machine, on the CPU. Its time grows faster than the square of the rows."""
    from sklearn.svm import SVC  # slow to import

    fitted = SVC(C=cost, gamma=gamma).fit(rows.numpy(force=True), labels.numpy(force=True))
    counts = torch.tensor(fitted.n_support_).long()
    n_classes = len(counts)
    # scikit-learn turns libsvm's signs round for two classes.
    sign = -1 if n_classes == 2 else 1
    # libsvm leaves out the row of a support vector's own class, and signs a coefficient for the pair's first class.
    others = torch.arange(n_classes) != torch.repeat_interleave(counts)[:, None]
    coefficients = torch.zeros(others.shape).masked_scatter(others, torch.tensor(fitted.dual_coef_.T).abs().float())
    bias = torch.zeros(n_classes, n_classes)
    bias[tuple(torch.triu_indices(n_classes, n_classes, 1))] = sign * torch.tensor(fitted.intercept_).float()

    svm = PairwiseSVM(rows.shape[1], len(others), n_classes, gamma).to(rows.device)
    support = rows[torch.tensor(fitted.support_).long()]
    svm.load_state_dict({"support": support, "coefficients": coefficients.T, "bias": bias, "counts": counts})
    return svm


def fit_sharpness(scores: Tensor, labels: Tensor) -> float:
    """The factor s that minimises the cross-entropy of softmax(s * scores). It changes no decision.

    As in Platt's method the targets are softened by a count for each class, so that s is finite without errors.
    """
    counts = labels.bincount(minlength=scores.shape[1])
    share = (counts[labels] / (counts[labels] + scores.shape[1]))[:, None]
    aimed = (share * scores.gather(1, labels[:, None]) + (1 - share) * scores.mean(1, keepdim=True)).mean()
    low, high = 1e-2, 1e2
    for _ in range(16):  # the slope rises with s, so bisection finds its zero
        middle = (low * high) ** 0.5
        if _dot((middle * scores).softmax(1), scores).mean() > aimed:
            high = middle
        else:
            low = middle
    return (low * high) ** 0.5
