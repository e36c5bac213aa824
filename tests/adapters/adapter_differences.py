"""Where our backend still differs from the vendor's adapter, and why."""

import re

# By reason, patterns of the cases' names, which are "entry variant fingerprint".
REASONS = {
    "The adapter's matmul has contiguous gradients. PyTorch's follow the operand, and save a copy "
    "of each weight's. In `.grad` both are the same.": (
        r"nn\.(Linear|LinearCrossEntropyLoss|Transformer\w*|GRUCell) training",
        r"(\S*linear_cross_entropy\S*|\S*\.scaled_dot_product_attention|linalg\.qr) backward",
        r"(linalg\.cholesky\w*) backward",
        r"(svd|pca)_lowrank",
    ),
    "The adapter makes its transforms from other steps, with other strides and uploads.": (
        r"fft\.\w+ (out|bool)",
        r"stft",
    ),
    "PyTorch's composite copies a tiled tensor whole, and keeps the format. The adapter's copies "
    "a view.": (r"(\w+_copy|\w+_scatter|resize\w+|double|\S*pixel_shuffle) tiled",),
    "For a tiled tensor the adapter takes an older kernel, with limits and waits of its own.": (
        r"(\S*adaptive_\w+|isposinf|isneginf|complex|gcd) tiled",
    ),
    "Both refuse it, with another type of error.": (
        r"(exponential complex|sparse\.\S+ cpu|\S*embedding error)",
        r"(lu_unpack|lu_solve|linalg\.lu_solve|linalg\.lstsq\S*) cpu",
    ),
    "A CPU operand gets through the adapter's steps and not through ours, or the reverse.": (
        r"(_batch_norm_with_update|\S*cosine_similarity|\w*index_put\w*) cpu",
        r"calls index_put_on_cpu",
    ),
    "The adapter does not check it, and no source says what its operator would do. We refuse as "
    "PyTorch does.": (
        r"(\S*pdist (bool|u?int|complex)|isin complex|sign complex|(histc|trace) bool)",
        r"(complex|trace|masked_scatter|\S*gelu) error",
    ),
    "A rule from the manual or a report covers other overloads here than it does there.": (
        r"(polar tiled|repeat_interleave float64|calls large_repeat_interleave)",
    ),
    "The adapter takes other steps, which have other dtypes or refuse this one.": (
        r"(_batch_norm_with_update \w*float|\S*l1_loss u?int)",
        r"(std|var|to_sparse|_chunk_cat) complex",
        r"(nn\.L1Loss training_complex|nn\.(GRU|LSTM) training_float64|exp int32|mode out)",
        r"\S*soft_margin_loss float16",
    ),
    "One of the two uploads a tensor, or reads one, and so waits.": (
        r"(\S*ctc_loss|nn\.CTCLoss|\S*\.scaled_dot_product_attention|sgn backward)",
    ),
    "The adapter gives no gradient for the target. We keep PyTorch's.": (
        r"\S*binary_cross_entropy_with_logits backward",
    ),
    "The adapter reads use_compatible_impl only once. We follow its manual.": (
        r"calls \w+_compatible",
    ),
    "The adapter crashes, or gives wrong values, which we do not imitate.": (
        r"(\S*adaptive_max_pool3d error|(vdot|linalg\.vecdot) complex)",
        r"(serialisation legacy_\w+ tiled|\S*flash_attention_for_cpu transposed)",
    ),
}


def reason_for(name):
    for reason, patterns in REASONS.items():
        if any(re.match(pattern, name) for pattern in patterns):
            return reason
    return None
