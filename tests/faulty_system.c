// Preloaded into a server, so that a test can hang its disk and move its clock. While the folder
// FAULTS has a file called "hang", a sync does not return. The size of its file "jump" is added to
// the date, in seconds.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static long SizeOf(const char* name) {
  char path[4096];
  struct stat status;
  snprintf(path, sizeof path, "%s/%s", getenv("FAULTS"), name);
  return stat(path, &status) == 0 ? status.st_size : -1;
}

static int Sync(const char* name, int file) {
  while (SizeOf("hang") >= 0) usleep(10000);
  return ((int (*)(int))dlsym(RTLD_NEXT, name))(file);
}

int fsync(int file) { return Sync("fsync", file); }
int fdatasync(int file) { return Sync("fdatasync", file); }

int clock_gettime(clockid_t clock, struct timespec* time) {
  static int (*real)(clockid_t, struct timespec*);
  if (real == NULL) real = dlsym(RTLD_NEXT, "clock_gettime");
  const int result = real(clock, time);
  const long jump = clock == CLOCK_REALTIME ? SizeOf("jump") : 0;
  if (jump > 0) time->tv_sec += jump;
  return result;
}
