/* What `torch.manual_seed(42)` and then `torch.randn(4, device="cuda")`, twice, give on an A100.
 *
 *   gcc -std=c99 a100_noise.c -Idist/include -Ldist/lib -ltensorand_core -Wl,-rpath,dist/lib */
#include <stdio.h>
#include <stdlib.h>

#include "tensorand_core.h"

static void check(tensorand_status status) {
  if (status == TENSORAND_OK) return;
  fprintf(stderr, "%s\n", tensorand_error_message());
  exit(EXIT_FAILURE);
}

int main(void) {
  const int64_t shape[] = {4};
  float noise[4];
  const tensorand_target out = {.data = noise, .size = sizeof noise};
  tensorand_generator* generator;
  tensorand_spec* randn;
  check(tensorand_generator_seed("torch-cuda:a100", 42, &generator));
  check(tensorand_spec_new("normal", shape, 1, &randn));

  for (int draw = 0; draw < 2; ++draw) {
    check(tensorand_draw(generator, randn, NULL, &out, NULL));
    printf("%.4f %.4f %.4f %.4f\n", noise[0], noise[1], noise[2], noise[3]);
  }

  tensorand_spec_free(randn);
  tensorand_generator_free(generator);
  return EXIT_SUCCESS;
}
