// A copy in tiles of 16. Hover over a map, a dimension or an alias.
#tiles = affine_map<()[n] -> (n ceildiv 16)>
#first = affine_map<(tile) -> (tile * 16)>
#last = affine_map<(tile)[n] -> (tile * 16 + 16, n)>
#blocked = affine_map<(i) -> (i floordiv 16, i mod 16)>

func.func @copy(%from: memref<?xf32>, %to: memref<?xf32, #blocked>, %n: index) {
  affine.for %tile = 0 to #tiles()[%n] {
    affine.for %i = #first(%tile) to min #last(%tile)[%n] {
      %value = affine.load %from[%i] : memref<?xf32>
      affine.store %value, %to[%i] : memref<?xf32, #blocked>
    }
  }
  return
}
