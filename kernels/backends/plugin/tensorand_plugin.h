/* The interface by which a shared library adds a kind of device to tensorand-server.
 * docs/plugins.md explains it, and example.c is a whole plug-in. */
#ifndef TENSORAND_PLUGIN_H_
#define TENSORAND_PLUGIN_H_

/* NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A later version only adds members to the ends of these structures, and servers go on loading
 * plug-ins of earlier versions. */
#define TENSORAND_PLUGIN_VERSION 1

/* The types of scalar. A complex tensor reaches a plug-in as its scalars. */
enum {
  TENSORAND_FLOAT16 = 1 << 0,
  TENSORAND_BFLOAT16 = 1 << 1,
  TENSORAND_FLOAT32 = 1 << 2,
  TENSORAND_FLOAT64 = 1 << 3
};

/* Where a function that fails says why, in one NUL-terminated line. */
typedef struct TensorandError {
  char message[256];
} TensorandError;

/* The scalars at positions starts[j] .. starts[j] + length - 1, for each j < count, which are
 * written one after another. count * length is between 1 and 2^21. */
typedef struct TensorandRuns {
  const uint64_t* starts;
  uint64_t count;
  uint64_t length;
} TensorandRuns;

/* The scalar at position p comes from word number p / key_count of a row of Philox4x32-10 blocks,
 * read as little-endian words as wide as the scalar. Block b of the row has the key
 * key + p % key_count and a counter whose low and high halves are b and offset. Then
 *
 *   x = fma(steps * unit, width, low)
 *   x = x > least ? x : least
 *   x = greatest < x ? greatest : x
 *
 * where `steps` is the word's top 16, 24 or 53 bits. The arithmetic is in float, or in double for
 * TENSORAND_FLOAT64, and the five numbers are exact in that type. A 16-bit scalar is x rounded to
 * nearest, ties to even. */
typedef struct TensorandUniform {
  uint32_t scalar_type;
  uint32_t key_count; /* 1, or for TENSORAND_FLOAT32 also 2 */
  uint64_t key;
  uint64_t offset;
  double unit;
  double width;
  double low;
  double least;
  double greatest;
} TensorandUniform;

typedef struct TensorandDevice {
  const char* description;
  int64_t memory_bytes;
} TensorandDevice;

/* This, and all that it points to, must last as long as the process. */
typedef struct TensorandPlugin {
  uint32_t version; /* TENSORAND_PLUGIN_VERSION */
  const char* kind; /* the "xpu" of "xpu:0": up to 32 lower-case letters, digits and underscores */
  const TensorandDevice* devices;
  uint32_t device_count; /* 1 to 1024 */

  uint32_t uniform_scalar_types; /* those that fill_uniform takes, or'ed together */
  /* Returns 0 once the scalars are in `out`, which is host memory. Calls come from any thread, but
   * never two at once for one device. */
  int (*fill_uniform)(uint32_t device, const TensorandUniform* uniform, const TensorandRuns* runs,
                      void* out, TensorandError* error);
} TensorandPlugin;

/* The one function that a plug-in exports. Returns null if it fails. */
__attribute__((visibility("default"))) const TensorandPlugin* tensorand_plugin_open(
    TensorandError* error);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming) */

#endif /* TENSORAND_PLUGIN_H_ */
