/* Each rank passes its number to the next one, and all add up their numbers. Then each says what it
   has learnt. With the arguments "RANK HOW", that rank fails while the others wait for it: HOW is
   "abort", "crash" or "leave". */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static void fail(const char* how) {
  if (strcmp(how, "abort") == 0) {
    MPI_Abort(MPI_COMM_WORLD, 7);
  } else if (strcmp(how, "crash") == 0) {
    raise(SIGKILL);
  }
  _exit(0);
}

/* Has each pair of ranks talk both ways, and then waits, by way of a file, until all have left the
   library. So no rank notices a failing one before the launcher does. It also avoids a fault of
   MPICH 4.0 over TCP, where a rank hangs in MPI_Finalize if another has got far ahead of it. */
static void settle(int rank, int size) {
  char name[48] = "";
  struct stat facts;
  snprintf(name, sizeof name, "done-%d-%ld", (int)getpid(), (long)time(NULL));
  MPI_Bcast(name, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);
  for (int step = 1; step < size; ++step) {
    MPI_Sendrecv(NULL, 0, MPI_CHAR, (rank + step) % size, 0, NULL, 0, MPI_CHAR,
                 (rank + size - step) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  const int file = open(name, O_WRONLY | O_CREAT | O_APPEND, 0600);
  if (write(file, "x", 1) != 1) {
    exit(1);
  }
  while (fstat(file, &facts) == 0 && facts.st_size < size) {
    usleep(1000);
  }
  close(file);
}

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  int sum = 0;
  int previous = -1;
  int neighbours = 0;
  char host[64] = "";
  MPI_Comm node;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &neighbours);
  MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 0, &previous, 1, MPI_INT,
               (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Comm_free(&node);
  settle(rank, size);
  if (argc == 3) {
    if (rank == atoi(argv[1])) {
      fail(argv[2]);
    }
    for (;;) { /* Only the launcher can end these ranks, since they ask nothing of the library. */
      pause();
    }
  }
  gethostname(host, sizeof host - 1);
  printf("%d of %d on %s with %d: after %d, sum %d\n", rank, size, host, neighbours, previous, sum);
  fflush(stdout);
  MPI_Finalize();
  return 0;
}
