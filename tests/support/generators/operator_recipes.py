"""The arguments with which each operator is tried. `cases.py` explains the notation."""

_OUT = '<|, out_dtype="float16"|, out_dtype=None>'
_DTYPE = '<|, dtype="int32"|, dtype="float16">'
_SCALAR = "<1|0|2.5|n|T.float32(1)|T.int32(2)>"
_SHAPE = "<($a, $b)|[$a]|()|R.shape([$a, $b, 2])|dims>"

_GROUPS = {
    "abs bitwise_not ceil floor logical_not negative round sign square trunc nn.relu isfinite isinf isnan "
    "flatten nonzero shape_of size nn.relu6 nn.batch_flatten stop_lift_params ccl.broadcast_from_worker0 "
    "grad.no_grad grad.start_checkpoint grad.end_checkpoint memory.ensure_zero_offset memory.kill_tensor "
    "memory.kill_storage vm.kill_object": "{<f|i>:*}",
    "acos acosh asin asinh atan atanh cos cosh erf exp log rsqrt sigmoid sin sinh sqrt tan tanh nn.gelu "
    "nn.gelu_tanh nn.selu nn.silu": "{f:*}",
    "nn.leakyrelu nn.softplus nn.dropout": "{f:*}<|, 0.5|, 1>",
    "astype wrap_param": '{f:*}, <"int8"|"float16"|"bool"|"flaot32">',
    "clip": f"{{f:*}}, {_SCALAR}, {_SCALAR}",
    "nn.prelu": "{f:*}, {f:a}, axis=#",
    "add subtract multiply divide floor_divide mod floor_mod power atan2 log_add_exp minimum maximum "
    "logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor left_shift right_shift equal "
    "not_equal less less_equal greater greater_equal": (
        "<{f:a,b,c}|{f:a,1,c}|{f:c}|{f:}|n>, <{f:a,b,c}|{f:b,1}|{f:?}|{bool:c}|1.0|2>"
    ),
    "where": "<{bool:a,b}|{bool:b}|{bool:?}>, <{f:a,b}|{f:1,b}>, <{f:a,b}|{f:}|{f:c,a,1}>",
    "ewise_fma": "{f:*}, {f:*}, {f:*}",
    "broadcast_to": "<{f:a,1}|{f:b}|{f:?}>, <($a, $b)|($c, $a, $b)|R.shape([$a, $b])|dims>",
    "collapse_sum_like": "{f:a,b,c}, <{f:b,c}|{f:a,1,1}|{f:?}>",
    "collapse_sum_to": "{f:a,b,c}, <($b, $c)|($a, 1, 1)|($a,)|dims>",
    "matmul": f"<{{f:a,b}}|{{f:b}}|{{f:d,a,b}}|{{f:e,1,a,b}}>, <{{f:b,c}}|{{f:b}}|{{f:d,b,c}}>{_OUT}",
    "linear": f"<{{f:a,b}}|{{f:d,a,b}}>, <{{f:c,b}}|{{f:b}}><|, {{f:c}}|, {{f:}}>{_OUT}",
    "outer": "{f:a}, {f:b}",
    "einsum": (
        "<[{f:a,b}, {f:b,c}]|({f:d,a,b}, {f:b,c})|[{f:a,a}]>, "
        '<"ij,jk~ik"|"ij,jk"|"...j, jk ~ ...k"|"ii~i"|"ii"|"bij,jk~kb"|"ij,jk~iz"|"i1"|"...">'
    ),
    "max mean min prod std sum variance median": "{f:*}<|, axis=#|, axis=@><|, keepdims=True>",
    "argmax argmin": "{f:*}<|, axis=#><|, keepdims=True>",
    "cumsum cumprod": f"{{f:*}}<|, axis=#>{_DTYPE}",
    "sort nn.softmax nn.log_softmax flip": "{f:*}, axis=#",
    "argsort": f"{{f:*}}, axis=#{_DTYPE}",
    "topk": f'{{f:*}}, k=<0|1|3|9>, axis=#, ret_type=<"both"|"values"|"indices"|"value">{_DTYPE}',
    "bucketize": "{f:*}, {f:a}<|, out_int32=True>",
    "unique": "{f:*}, True, <True|False>, <True|False>, <True|False><|, axis=#>",
    "multinomial_from_uniform": f"{{f:a,b}}, {{f:c,1}}, {{i:c,1}}{_DTYPE}",
    "reshape": (
        "{f:a,b,4}, <($a, $b * 4)|(-1, 2)|(0, -1)|[-1]|($b, -1, $a)|(-1, 3)|(0, 0, 0, 0)|(-1, -1)|(-2, 4)"
        "|R.shape([4, $b, $a])|($c, 4)|dims|4>"
    ),
    "permute_dims": "<{f:a,b,c}|{f:*}><|, axes=[2, 0, 1]|, axes=(0, -1, 1)|, axes=@>",
    "expand_dims": "{f:*}, axis=<#|@>",
    "squeeze": "<{f:1,a,1}|{f:*}><|, axis=#|, axis=@>",
    "repeat": "{f:*}, <1|2|3><|, axis=#>",
    "tile": "{f:*}, <2|(1, 2)|[2, 1, 3]|[]>",
    "reverse_sequence": "{f:a,b,c}, {i:a}<|, seq_axis=#|, batch_axis=#>",
    "nn.pad": "{f:a,b}, <[0, 1, 2, 3]|(1, 1, 0, 0)|[1, 1]>",
    "nn.pixel_shuffle": "<{f:a,8,b,c}|{f:36,b,c}>, <2|3|1|0>",
    "concat stack": "<[{f:a,b}, {f:a,b}]|({f:a,b}, {f:c,b}, {f:a,b})|[{f:*}]|[{f:a}, {f:b}]|[]>, <0|#|None>",
    "split": "{f:*}, <1|2|3|0|[1]|[2, 5]|(3, 1)|[-1, 2]|[]|T.int64(2)>, axis=#",
    "meshgrid": '<[{f:a}, {f:b}]|({f:a}, {f:b}, {f:c})><|, "xy">',
    "zeros ones": f'{_SHAPE}, <"float32"|"int8">',
    "zeros_like ones_like": f"{{f:*}}{_DTYPE}",
    "full": f"{_SHAPE}, {{f:}}{_DTYPE}",
    "full_like": f"{{f:*}}, {{f:}}{_DTYPE}",
    "eye": f"$a<|, $b|, $b, 1>{_DTYPE}",
    "eye_like": f"{{f:a,b}}<|, k=1>{_DTYPE}",
    "tril triu": "{f:*}<|, 1|, k=n>",
    "arange": f"<$a|1, $a|0, $a, 2|9, 2, -2|0, 1, 0.3|0.5, 4|1, 5, 0>{_DTYPE}",
    "hamming_window": '<$a|0>, True, 0.54, 0.46, <"float32"|"float16"|"int32">',
    "one_hot": "{i:*}, <1, 0|1.0, 0.0|T.float32(1), T.float32(0)|1, 0.0>, <3|5|0>, axis=#",
    "take": "{f:*}, <{i:?}|1|n><|, axis=#|, axis=0>",
    "gather_elements": "{f:a,b}, {i:c,b}, axis=#",
    "gather_nd": "{f:a,b,c}, <{int64:a,1}|{int64:a,d,2}|{int64:?}>, batch_dims=<0|0|1|2|-1>",
    "index_tensor": "{f:*}, <[{i:a}]|[{i:a,1}, {i:b}]|({i:?}, {i:?})>",
    "index_put": "{f:a,b}, <({i:c}, {i:c})|[{i:c,1}, {i:d}]|{i:c}>, {f:c}",
    "scatter_elements": "{f:a,b}, {i:c,d}, {f:c,d}, axis=#",
    "scatter_nd": "{f:a,b,c}, <{i:d,1}, {f:d,b,c}|{i:d,e,2}, {f:d,e,c}|{i:?}, {f:?}>",
    "strided_slice": (
        "{f:a,b,c}, <[#], [<0|1|-2|9|m>], [<$a|3|-1|0|-9|99>]<|, [<1|2|-1|-2|3>]>"
        "|[0, 2], (1, 0), [$a, 2]|@, [0], [1]><||, assume_inbound=True>"
    ),
    "dynamic_strided_slice": "{f:a,b}, {int64:2}, {int64:2}, {int64:2}",
    "slice_scatter": "{f:a,b}, <{f:2,b}|{f:a,2}>, <0, 2, 1|1, 5, 2|0, n, 1|3, 1, 1|0, 2, 0>, axis=<0|1|#>",
    "layout_transform": (
        "{f:a,b}, <lambda i, j: (j, i)|lambda i, j: (i // 4, j, i % 4)|lambda i, j: [i * 9 + j]"
        "|lambda i, j: (i, 0, j)|lambda i, j: (T.int64(0), i, j)|lambda i: (i,)>"
        "<|, pad_value=0|, pad_value=T.float32(0)>"
    ),
    "nn.batch_norm": "{f:a,b,c}, {f:b}, {f:b}, {f:b}, {f:b}, axis=<1|-2|#>",
    "nn.layer_norm": "{f:a,b,c}, <{f:c}, {f:c}, <-1|#>|{f:b,c}, {f:b,c}, <[1, 2]|@>>",
    "nn.rms_norm": "{f:a,b,c}, <{f:c}|{f:b,c}, axes=<[-2, -1]|@>>",
    "nn.group_norm": "{f:a,b,c}, {f:b}, {f:b}, <1|2>, <1|1|#>, <[2]|-1|@>",
    "nn.instance_norm": "{f:a,b,c}, {f:b}, {f:b}, <1|1|#>, <[2]|-1|@>",
    "nn.cross_entropy_with_logits": "{f:*}, {f:*}",
    "nn.nll_loss": (
        '<{f:a,b}, {i:a}|{f:b}, {i:}|{f:a,b,c}, {i:a,c}><|, {f:b}>, reduction=<"none"|"mean"|"sum"|"avg">'
    ),
    "nn.attention nn.attention_bias": (
        "{f:a,b,4,c}, {f:a,d,<4|2|3>,c}, {f:a,d,2,e}<|, {f:a,4,b,d}|, {f:1,1,1,d}>"
        '<|, scale=T.float32(0.1)|, scale=0.5|, causal_mask="TopLeft", window_size=4>'
    ),
    "nn.attention_var_len": "{f:1,b,4,c}, {f:1,d,4,c}, {f:1,d,4,e}, {i:a}, {i:}<|, {i:a}, {i:}>",
    "quantize": '{float32:a,b}, <{float32:b}|{float16:}>, <{int8:b}|{int8:1}><|, axis=#|, out_dtype="int32">',
    "dequantize": '{int8:a,b}, <{float32:b}|{float16:}>, <{int8:b}|{int8:1}><|, axis=#|, out_dtype="int8">',
    "image.resize2d": (
        f'{{f:a,b,c,d}}, <$e|($e, 7)|[5]|(1, 2, 3)|dims><|, layout="NHWC"|, layout="NCW">{_OUT}'
    ),
    "image.resize3d": f'{{f:a,b,c,d,e}}, <$e|($e, 7, 2)|[5]|dims><|, layout="NDHWC">{_OUT}',
    "image.grid_sample": (
        '<{f:a,b,c,d}, {f:a,2,e,7}<|, layout="NHWC">|{f:a,b,c,d,2}, {f:a,3,e,7,2}, layout="NCDHW">'
    ),
    "image.affine_grid": "<{f:a,2,3}|{f:a,3,4}>, <$b|($b, $c)|($b, $c, 2)|dims>",
    "vision.roi_align vision.roi_pool": '{f:a,b,c,d}, {f:e,5}, <2|(3, 4)>, 0.5<||, layout="NHWC">',
    "vision.get_valid_counts": "{f:a,b,<6|c>}<|, 0.5|, id_index=#|, score_index=#>",
    "vision.non_max_suppression": (
        "{f:a,b,6}, {int32:a}, {int32:a,b}<|, return_indices=False|, soft_nms_sigma=0.5|, coord_start=#>"
    ),
    "vision.all_class_non_max_suppression": '{f:a,b,4}, {f:a,c,b}, {i:}, {f:}, {f:}<|, "tensorflow">',
    "vision.multibox_transform_loc": "{f:a,b,3}, {f:a,12}, {f:1,3,4}<||, variances=(0.1, 0.2)>",
    "ccl.allreduce": '{f:*}<|, "max"|, "mean">',
    "ccl.allgather": "{f:*}, <2|4>",
    "ccl.scatter_from_worker0 dist.redistribute_replica_to_shard": "{f:*}, <1|2|3>, axis=<0|1|#>",
    "dist.annotate_sharding dist.redistribute": '{f:*}, R.dist.device_mesh((2,), [0, 1]), "R"',
    "grad.max_pool2d_backward grad.avg_pool2d_backward": "{f:?}, {f:*}<|, (2, 2)|, strides=2>",
    "grad.nll_loss_backward": "{f:}, {f:a,b}, {i:a}<|, {f:b}>",
    "grad.take_backward": "{f:?}, {f:*}, {i:a}<|, axis=#>",
    "vm.call_tir_dyn": 'R.ExternFunc("f"), <({f:a}, dims)|[{f:*}]>',
    "tensor_to_shape": "{i:a}",
    "shape_to_tensor": _SHAPE,
    "builtin.alloc_tensor": f'{_SHAPE}, <"float32"|R.dtype("int8")>, <0|R.prim_value(0)>',
    "memory.alloc_storage": f'{_SHAPE}, 0, <"global"|R.str("global")>, <"float32"|R.dtype("int8")>',
    "vm.alloc_storage": f'{_SHAPE}, 0, <"uint8"|R.dtype("uint8")>',
    "memory.alloc_tensor vm.alloc_tensor": f'{{f:a}}, <0|n>, {_SHAPE}, <"float32"|R.dtype("int8")><|, 0>',
    "memory.view": (
        f'{{f:a,b}}<|, shape={_SHAPE}><|, dtype="int8"|, dtype=R.dtype("float64")>'
        "<|, relative_byte_offset=<0|8|n>>"
    ),
}


def _windows(rank):
    letters, sizes, window = "DHW"[-rank:], ",".join(["c", "9", "d"][:rank]), ",".join("323"[:rank])
    each, sides = str((2, 1, 3)[:rank]), str((1, 0, 2, 2, 1, 0)[: 2 * rank])
    steps = (
        f"<|, strides=2|, strides={each}|, strides=[1] * 4><|, padding=1|, padding={each}|, padding={sides}>"
    )
    steps += f"<||, dilation={each}>"
    out = f'<|||, out_layout="N{letters}C"|, out_layout="NC{letters}4c"|, out_layout="NC">'
    last, split = f'"N{letters}C"', f'"NC{letters}2c"'
    data = f"<{{f:a,b,{sizes}}}|{{f:a,{sizes},b}}, layout={last}|{{f:a,b,{sizes},2}}, layout={split}>"

    def pair(kernel, grouped):
        return (
            f"<{{f:a,b,{sizes}}}, {{f:{kernel},{window}}}"
            f"|{{f:a,6,{sizes}}}, {{f:{grouped},{window}}}, groups=<2|2|3|0>"
            f'|{{f:a,{sizes},b}}, {{f:{window},b,e}}, data_layout={last}, kernel_layout="{letters}IO"'
            f"|{{f:a,3,{sizes},2}}, {{f:6,6,{window}}}, data_layout={split}>{steps}{out}{_OUT}"
        )

    return {
        f"nn.conv{rank}d": pair("e,b", "4,3"),
        f"nn.conv{rank}d_transpose": pair("b,e", "6,e") + "<||, output_padding=1>",
        f"nn.max_pool{rank}d nn.avg_pool{rank}d": (
            f"{data}, pool_size=<2|3|{each}>{steps}{out}<|, ceil_mode=True>"
        ),
        f"nn.adaptive_avg_pool{rank}d": f"{data}<|, output_size=3|, output_size={each}>{out}",
    }


RECIPES = {
    name: recipe
    for group in (_GROUPS, *map(_windows, (1, 2, 3)))
    for names, recipe in group.items()
    for name in names.split()
}
