/* Tensorand's generator, for C and for any language that can call C. It needs no server.
 *
 *   tensorand_generator* generator;
 *   tensorand_spec* spec;
 *   float noise[4];
 *   const int64_t shape[] = {4};
 *   const tensorand_target out = {.data = noise, .size = sizeof noise};
 *   if (tensorand_generator_seed("torch-cuda:a100", 42, &generator) ||
 *       tensorand_spec_new("normal", shape, 1, &spec) ||
 *       tensorand_draw(generator, spec, NULL, &out, NULL)) {
 *     fprintf(stderr, "%s\n", tensorand_error_message());
 *   }
 *
 * A call that is refused changes nothing. Arrays and text that a call is given are copied, and each
 * object is freed by the function of its kind, which also takes NULL. Any number of threads may use
 * one object, except to free it or to call a `set` function on it.
 *
 * The generators are predictable: do not use them for secrets. */
#ifndef TENSORAND_CORE_H_
#define TENSORAND_CORE_H_

/* NOLINTBEGIN: this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As in "0.2.0". */
const char* tensorand_version(void);

/* Errors. The codes are gRPC's, so that they are the same here as from a server. */

typedef int32_t tensorand_status;
enum {
  TENSORAND_OK = 0,
  TENSORAND_INVALID_ARGUMENT = 3,
  TENSORAND_NOT_FOUND = 5,           /* no such device */
  TENSORAND_RESOURCE_EXHAUSTED = 8,  /* out of memory */
  TENSORAND_FAILED_PRECONDITION = 9, /* well formed, but this stream or device cannot do it */
  TENSORAND_OUT_OF_RANGE = 11,       /* a selection outside the shape, or a state that is used up */
  TENSORAND_INTERNAL = 13
};

/* Of this thread's last failure, and valid until its next one. The message is for people. The field
 * is the argument at fault, or "". */
const char* tensorand_error_message(void);
const char* tensorand_error_field(void);

/* Frees text or bytes that this library has returned. */
void tensorand_free(void* data);

/* Generators. A stream is named as in "torch-cuda:a100" or "numpy"; NULL is "native". */

typedef struct tensorand_generator tensorand_generator;

tensorand_status tensorand_generator_seed(const char* stream, uint64_t seed,
                                          tensorand_generator** out);
/* For a seed that the stream's library takes as a list: NumPy's entropy, or JAX's key. */
tensorand_status tensorand_generator_seed_words(const char* stream, const uint32_t* words,
                                                size_t count, tensorand_generator** out);
/* A generator that is fixed by the parent's seed and the label alone. */
tensorand_status tensorand_generator_fork(const tensorand_generator* parent, const char* label,
                                          tensorand_generator** out);
/* Its state, as the JSON that the command line and the SDKs also read and write. */
tensorand_status tensorand_generator_to_json(const tensorand_generator* generator, char** json);
tensorand_status tensorand_generator_from_json(const char* json, size_t size,
                                               tensorand_generator** out);
/* Its state as the stream's own library keeps it, as in torch.get_rng_state(). */
tensorand_status tensorand_generator_to_framework(const tensorand_generator* generator,
                                                  void** bytes, size_t* size);
tensorand_status tensorand_generator_from_framework(const char* stream, const void* bytes,
                                                    size_t size, tensorand_generator** out);
void tensorand_generator_free(tensorand_generator* generator);

/* Specs: what a tensor should hold. Distributions, their parameters and dtypes have the names that
 * the manual gives, as in "truncated-normal", "std" and "bfloat16". */

typedef struct tensorand_spec tensorand_spec;

tensorand_status tensorand_spec_new(const char* distribution, const int64_t* shape, size_t rank,
                                    tensorand_spec** out);
/* Without one, a draw has the dtype that its stream's library would give it. */
tensorand_status tensorand_spec_set_dtype(tensorand_spec* spec, const char* dtype);
tensorand_status tensorand_spec_set_real(tensorand_spec* spec, const char* parameter, double value);
/* Also for a parameter that is true or false. A randint's "high" is exclusive; "high_inclusive" may
 * be set instead, so that a dtype's whole range can be asked for. */
tensorand_status tensorand_spec_set_integer(tensorand_spec* spec, const char* parameter,
                                            int64_t value);
tensorand_status tensorand_spec_set_unsigned(tensorand_spec* spec, const char* parameter,
                                             uint64_t value);
/* A parameter that is a row-major tensor in host memory, and is broadcast to the shape. */
tensorand_status tensorand_spec_set_reals(tensorand_spec* spec, const char* parameter,
                                          const double* values, const int64_t* shape, size_t rank);
tensorand_status tensorand_spec_set_integers(tensorand_spec* spec, const char* parameter,
                                             const int64_t* values, const int64_t* shape,
                                             size_t rank);
/* The flat positions k * (step + 1), for k < num, take the value. */
tensorand_status tensorand_spec_set_diagonal(tensorand_spec* spec, int64_t num, int64_t step,
                                             double value);
/* Paddle's or CINN's seed for one call. */
tensorand_status tensorand_spec_set_op_seed(tensorand_spec* spec, int64_t op_seed);
/* "hardware", the default, or "portable", for the normals of a framework's GPU stream. */
tensorand_status tensorand_spec_set_arithmetic(tensorand_spec* spec, const char* arithmetic);
void tensorand_spec_free(tensorand_spec* spec);

/* Selections: the part of a tensor that is wanted. NULL is all of it. A value depends only on its
 * place in the whole tensor, and a generator moves the same whatever is selected. */

typedef struct tensorand_selection tensorand_selection;

/* starts[d] <= i < stops[d], in each of the first `rank` dimensions. */
tensorand_status tensorand_selection_box(const int64_t* starts, const int64_t* stops, size_t rank,
                                         tensorand_selection** out);
/* Entries of the first dimension, in any order, with repeats. */
tensorand_status tensorand_selection_rows(const int64_t* ids, size_t count,
                                          tensorand_selection** out);
/* `count` positions: all of their indices in the first dimension, then in the second, and so on. */
tensorand_status tensorand_selection_coo(const int64_t* indices, size_t rank, size_t count,
                                         tensorand_selection** out);
/* There is one more offset than there are rows. */
tensorand_status tensorand_selection_csr(const int64_t* row_offsets, size_t rows,
                                         const int64_t* columns, size_t count,
                                         tensorand_selection** out);
/* One rank's block, as PyTorch's DTensor cuts it. Each of the mesh's axes has a size, and a
 * dimension that it shards or else -1. They cut in `order`, or from left to right if that is NULL.
 */
tensorand_status tensorand_selection_shard(const int64_t* mesh, const int32_t* dimensions,
                                           const int32_t* order, size_t axes, int64_t rank,
                                           tensorand_selection** out);
void tensorand_selection_free(tensorand_selection* selection);

/* Drawing. */

/* Your memory. Members that are zero mean a row-major tensor on the CPU. */
typedef struct tensorand_target {
  void* data;
  size_t size; /* in bytes; without strides, exactly the tensor's */
  /* In elements, for each of the `rank` dimensions of what is selected. */
  const int64_t* strides;
  size_t rank;
  /* As in "gpu:0", which needs libtensorand_core_cuda. The work is queued on the cudaStream_t, and
   * is not waited for. */
  const char* device;
  void* cuda_stream;
} tensorand_target;

enum { TENSORAND_MAX_RANK = 32 };

/* Describes what a draw would write. */
typedef struct tensorand_info {
  const char* dtype;
  size_t element_size;
  size_t size; /* in bytes */
  size_t rank;
  int64_t shape[TENSORAND_MAX_RANK];
} tensorand_info;

/* Determines one tensor for ever. */
typedef struct tensorand_recipe tensorand_recipe;

tensorand_status tensorand_measure(const tensorand_generator* generator, const tensorand_spec* spec,
                                   const tensorand_selection* selection, tensorand_info* out);
/* Fills `out`, and moves the generator on. `recipe` may be NULL. If a draw fails after the
 * generator has moved, as when memory runs out, `*recipe` is still set, and otherwise it is NULL.
 */
tensorand_status tensorand_draw(tensorand_generator* generator, const tensorand_spec* spec,
                                const tensorand_selection* selection, const tensorand_target* out,
                                tensorand_recipe** recipe);
/* Moves the generator as the draw would, and makes no values. */
tensorand_status tensorand_reserve(tensorand_generator* generator, const tensorand_spec* spec,
                                   tensorand_recipe** out);

tensorand_status tensorand_recipe_measure(const tensorand_recipe* recipe,
                                          const tensorand_selection* selection,
                                          tensorand_info* out);
tensorand_status tensorand_recipe_expand(const tensorand_recipe* recipe,
                                         const tensorand_selection* selection,
                                         const tensorand_target* out);
tensorand_status tensorand_recipe_to_json(const tensorand_recipe* recipe, char** json);
tensorand_status tensorand_recipe_from_json(const char* json, size_t size, tensorand_recipe** out);
/* A saved recipe has only a digest of each parameter that is a tensor. To expand it, give the same
 * values again. Other values are refused. */
tensorand_status tensorand_recipe_set_reals(tensorand_recipe* recipe, const char* parameter,
                                            const double* values, size_t count);
tensorand_status tensorand_recipe_set_integers(tensorand_recipe* recipe, const char* parameter,
                                               const int64_t* values, size_t count);
void tensorand_recipe_free(tensorand_recipe* recipe);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif /* TENSORAND_CORE_H_ */
