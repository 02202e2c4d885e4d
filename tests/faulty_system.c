// Preloaded into a server, so that a test can hang its disk, move its clock and kill it. While the
// folder FAULTS has a file called "hang", a sync does not return. The size of its file "jump" is
// added to the date, in seconds, and so is CLOCK_SHIFT. The process is killed just before its step
// number KILL_AT, where a step is a sync, a change to a folder, or a message to a database.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static long SizeOf(const char* name) {
  char path[4096];
  struct stat status;
  snprintf(path, sizeof path, "%s/%s", getenv("FAULTS"), name);
  return stat(path, &status) == 0 ? status.st_size : -1;
}

static long Setting(const char* name) { return getenv(name) == NULL ? 0 : atol(getenv(name)); }

static void* Step(const char* function) {
  static atomic_long steps;
  if (++steps == Setting("KILL_AT")) raise(SIGKILL);
  return dlsym(RTLD_NEXT, function);
}

#define STEP(function) ((__typeof__(&function))Step(#function))

static void AwaitDisk(void) {
  while (SizeOf("hang") >= 0) usleep(10000);
}

int fsync(int file) { return AwaitDisk(), STEP(fsync)(file); }
int fdatasync(int file) { return AwaitDisk(), STEP(fdatasync)(file); }
int mkdir(const char* path, mode_t mode) { return STEP(mkdir)(path, mode); }
int rename(const char* from, const char* to) { return STEP(rename)(from, to); }
int remove(const char* path) { return STEP(remove)(path); }
int unlink(const char* path) { return STEP(unlink)(path); }

ssize_t send(int socket, const void* bytes, size_t size, int flags) {
  return STEP(send)(socket, bytes, size, flags);
}

int clock_gettime(clockid_t clock, struct timespec* time) {
  static int (*real)(clockid_t, struct timespec*);
  if (real == NULL) real = dlsym(RTLD_NEXT, "clock_gettime");
  const int result = real(clock, time);
  if (clock != CLOCK_REALTIME) return result;
  const long jump = SizeOf("jump");
  time->tv_sec += (jump > 0 ? jump : 0) + Setting("CLOCK_SHIFT");
  return result;
}
