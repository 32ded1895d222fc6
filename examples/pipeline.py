"""TIRx: one warp fills a ring of two stages, and another empties it."""

from tvm.script import tirx as T
from tvm.tirx.lang.pipeline import Pipeline, PipelineState


@T.prim_func
def relay(source: T.Buffer((8, 32), "float32"), target: T.Buffer((8, 32), "float32")):
    T.device_entry()
    T.cta_id([1])
    warp = T.warp_id([2])
    lane = T.lane_id([32])
    pool = T.SMEMPool()
    pipe = Pipeline(pool, 2, full="mbar", empty="mbar", init_full=32, init_empty=32)
    stages = pool.alloc((2, 32), "float32")
    pool.commit()
    T.cuda.cta_sync()
    if warp == 0:
        put = PipelineState(2, 1)
        for row in range(8):
            pipe.empty.wait(put.stage, put.phase)
            stages[put.stage, lane] = source[row, lane]
            pipe.full.arrive(put.stage)
            put.advance()
    else:
        get = PipelineState(2, 0)
        for row in range(8):
            pipe.full.wait(get.stage, get.phase)
            target[row, lane] = stages[get.stage, lane]
            pipe.empty.arrive(get.stage)
            get.advance()
