"""Object detection: regions of interest, boxes and their suppression."""

from __future__ import annotations

from ir_parser.dialects.relax.operators import layout, require
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.operands import tensor
from ir_parser.dialects.relax.operators.settings import number, per_axis
from ir_parser.dialects.relax.operators.tensor import Tensor
from ir_parser.ir.types import FLOAT32, INT32, INT64

_REGIONS = {
    "vision.roi_align": "Resamples each region of interest to a fixed size.",
    "vision.roi_pool": "Max-pools each region of interest to a fixed size.",
}
_FIELDS = {"score_index": (0, 1), "id_index": (-1, 1), "coord_start": (0, 4)}
"""The least value of each setting that locates a field of a box, and that field's width."""


@family(_REGIONS, tensor, tensor, pooled_size=per_axis(2), spatial_scale=number)
def _regions(site: OperatorCall, x: Tensor, regions: Tensor) -> Result:
    site.choice("layout", "NCHW", *["NHWC"] * (site.name == "vision.roi_align"))
    site.choice("mode", "avg", "max")
    arrangement = layout.read(site, "layout", "NCHW")
    channels = layout.unpack(x, arrangement, "NCHW")[1]
    total = regions.extents(2)[:1]
    require.rank(regions, 2)
    require.constant_extent(regions, 1, 5, "for a batch index and four coordinates")
    return layout.pack(x, arrangement, "NCHW", (*total, channels, *site["pooled_size"]), regions)


def _check_boxes(site: OperatorCall, boxes: Tensor) -> None:
    require.rank(boxes, 3, "(batch, boxes, fields)")
    fields = boxes.extents(3)[2]
    for setting, (least, width) in _FIELDS.items():
        index = site[setting]
        if index is not None and isinstance(fields, int) and not least <= index <= fields - width:
            raise site.fault(setting, f"is {index}, which is out of range for boxes of {fields} fields")


@family(
    {"vision.get_valid_counts": "Counts the boxes that pass a threshold, and moves them to the front."},
    tensor,
    score_threshold=number,
)
def _valid_counts(site: OperatorCall, boxes: Tensor) -> Result:
    _check_boxes(site, boxes)
    extents, counts = boxes.extents(3), boxes.typed(INT32)
    return counts.derived(extents[:1]), boxes.derived(extents), counts.derived(extents[:2])


@family(
    {"vision.non_max_suppression": "Drops each box that overlaps one with a better score."}, *[tensor] * 3
)
def _suppress(site: OperatorCall, boxes: Tensor, counts: Tensor, indices: Tensor) -> Result:
    _check_boxes(site, boxes)
    extents = boxes.extents(3)
    require.dtype(counts, "int32")
    require.dtype(indices, "int32")
    require.shape(counts, extents[:1], "a count for each image")
    require.shape(indices, extents[:2], "an index for each box")
    kept, integers = boxes.derived(extents), boxes.typed(INT32)
    if site["return_indices"] is False:
        return kept
    if site["return_indices"] is None or site["soft_nms_sigma"] is None:
        return None
    chosen = integers.derived(extents[:2]), integers.derived((extents[0], 1))
    return (kept, *chosen) if site["soft_nms_sigma"] > 0 else chosen


@family(
    {"vision.all_class_non_max_suppression": "Suppresses overlapping boxes for each class separately."},
    *[tensor] * 5,
)
def _suppress_by_class(site: OperatorCall, boxes: Tensor, scores: Tensor, *limits: Tensor) -> Result:
    require.known_shape(boxes, scores)
    require.rank(boxes, 3, "(batch, boxes, 4)")
    require.rank(scores, 3, "(batch, classes, boxes)")
    batch, each = boxes.extents(3)[0], scores.extents(3)[1] * boxes.extents(3)[1]
    integers = boxes.typed(INT64)
    if site["output_format"] is None:
        return None
    if site["output_format"] == "onnx":
        return integers.shaped((batch * each, 3)), integers.shaped([1])
    return (
        integers.shaped((batch, each, 2)),
        boxes.typed(FLOAT32).shaped((batch, each)),
        integers.shaped([batch]),
    )


@family(
    {"vision.multibox_transform_loc": "Decodes offsets from anchors into boxes, with their scores."},
    *[tensor] * 3,
)
def _decode_boxes(site: OperatorCall, scores: Tensor, offsets: Tensor, anchors: Tensor) -> Result:
    if isinstance(variances := site["variances"], tuple | list) and len(variances) != 4:
        raise site.fault("variances", f"must have 4 values, not {len(variances)}")
    require.rank(scores, 3, "(batch, classes, anchors)")
    require.same_dtype(scores, offsets)
    require.same_dtype(scores, anchors)
    batch, classes, total = scores.extents(3)
    require.rank(offsets, 2)
    require.rank(anchors, 3)
    for operand, wanted in ((offsets, (batch, total * 4)), (anchors, (1, total, 4))):
        for axis, extent in enumerate(wanted):
            require.constant_extent(operand, axis, extent)
    return scores.derived((batch, total, 4)), scores.derived((batch, classes, total))
