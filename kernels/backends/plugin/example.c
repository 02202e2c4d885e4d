/* The smallest whole plug-in: one device, example:0, that draws float32 uniforms on the host.
 *
 *   cc -shared -fPIC -ffp-contract=off example.c -lm -o libexample.so */
#include <math.h>

#include "tensorand_plugin.h"

static uint32_t PhiloxWord(uint64_t key, uint64_t offset, uint64_t number) {
  const uint64_t block = number / 4;
  uint32_t w[4] = {(uint32_t)block, (uint32_t)(block >> 32), (uint32_t)offset,
                   (uint32_t)(offset >> 32)};
  for (uint32_t round = 0; round < 10; ++round) {
    const uint64_t first = (uint64_t)w[0] * 0xD2511F53U;
    const uint64_t second = (uint64_t)w[2] * 0xCD9E8D57U;
    w[0] = (uint32_t)(second >> 32) ^ w[1] ^ ((uint32_t)key + round * 0x9E3779B9U);
    w[1] = (uint32_t)second;
    w[2] = (uint32_t)(first >> 32) ^ w[3] ^ ((uint32_t)(key >> 32) + round * 0xBB67AE85U);
    w[3] = (uint32_t)first;
  }
  return w[number % 4];
}

static float ScalarAt(const TensorandUniform* u, uint64_t position) {
  const uint64_t key = u->key + position % u->key_count;
  const float steps = (float)(PhiloxWord(key, u->offset, position / u->key_count) >> 8);
  float x = fmaf(steps * (float)u->unit, (float)u->width, (float)u->low);
  x = x > (float)u->least ? x : (float)u->least;
  return (float)u->greatest < x ? (float)u->greatest : x;
}

static int FillUniform(uint32_t device, const TensorandUniform* uniform, const TensorandRuns* runs,
                       void* out, TensorandError* error) {
  (void)device;
  (void)error;
  float* scalars = out;
  for (uint64_t run = 0; run < runs->count; ++run) {
    for (uint64_t i = 0; i < runs->length; ++i) {
      *scalars++ = ScalarAt(uniform, runs->starts[run] + i);
    }
  }
  return 0;
}

const TensorandPlugin* tensorand_plugin_open(TensorandError* error) {
  (void)error;
  static const TensorandDevice kDevices[] = {{.description = "An example"}};
  static const TensorandPlugin kPlugin = {
      .version = TENSORAND_PLUGIN_VERSION,
      .kind = "example",
      .devices = kDevices,
      .device_count = 1,
      .uniform_scalar_types = TENSORAND_FLOAT32,
      .fill_uniform = FillUniform,
  };
  return &kPlugin;
}
