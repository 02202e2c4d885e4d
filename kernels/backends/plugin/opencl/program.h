#pragma once

namespace tensorand::opencl {

// In OpenCL C 1.2. It is built with FLOAT16 and FLOAT32 defined as tensorand_plugin.h has them.
inline constexpr const char* kProgram = R"opencl(
#pragma OPENCL FP_CONTRACT OFF

uint4 Philox(ulong key, ulong low, ulong high) {
  uint4 w = (uint4)((uint)low, (uint)(low >> 32), (uint)high, (uint)(high >> 32));
  uint2 k = (uint2)((uint)key, (uint)(key >> 32));
  for (int round = 0; round < 10; ++round) {
    const ulong first = (ulong)w.x * 0xD2511F53U;
    const ulong second = (ulong)w.z * 0xCD9E8D57U;
    w = (uint4)((uint)(second >> 32) ^ w.y ^ k.x, (uint)second,
                (uint)(first >> 32) ^ w.w ^ k.y, (uint)first);
    k += (uint2)(0x9E3779B9U, 0xBB67AE85U);
  }
  return w;
}

void Store(float x, uint scalar_type, size_t place, global void* out) {
  if (scalar_type == FLOAT32) {
    ((global float*)out)[place] = x;
  } else if (scalar_type == FLOAT16) {
    vstore_half_rte(x, place, (global half*)out);
  } else {
    const uint bits = as_uint(x);
    ((global ushort*)out)[place] = (ushort)((bits + 0x7FFFU + ((bits >> 16) & 1U)) >> 16);
  }
}

// A group is the scalars of one block under each key. Each run has `slots` work items, one for
// every group that it might touch.
kernel void Uniform(global const ulong* starts, uint count, uint length, uint slots,
                    uint scalar_type, uint key_count, ulong key, ulong offset, float unit,
                    float width, float low, float least, float greatest, global void* out) {
  const uint run = (uint)get_global_id(0) / slots;
  if (run >= count) return;
  const uint block_scalars = scalar_type == FLOAT32 ? 4 : 8;
  const uint group_scalars = block_scalars * key_count;
  const ulong group = starts[run] / group_scalars + (uint)get_global_id(0) % slots;

  for (uint part = 0; part < key_count; ++part) {
    const uint4 block = Philox(key + part, group, offset);
    const uint words[4] = {block.x, block.y, block.z, block.w};
    for (uint i = 0; i < block_scalars; ++i) {
      // This wraps round for a scalar before the run, and so fails the comparison.
      const ulong within = group * group_scalars + i * key_count + part - starts[run];
      if (within >= length) continue;
      const uint steps =
          scalar_type == FLOAT32 ? words[i] >> 8 : (words[i / 2] >> (16 * (i % 2))) & 0xFFFFU;
      float x = fma((float)steps * unit, width, low);
      x = x > least ? x : least;
      Store(greatest < x ? greatest : x, scalar_type, run * length + within, out);
    }
  }
}
)opencl";

}  // namespace tensorand::opencl
