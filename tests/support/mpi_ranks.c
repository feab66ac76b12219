/* Each rank says where it runs and burns a little CPU, and all add up their numbers. Then
   they wait to be killed. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank = 0;
  int sum = 0;
  char host[64] = "";
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  gethostname(host, sizeof host - 1);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  while (rank == 3 && clock() < CLOCKS_PER_SEC) {
  }
  printf("rank %d on %s: sum %d, scratch %s, gpu %s\n", rank, host, sum,
         access(getenv("TMPDIR"), W_OK) == 0 ? "there" : "missing", getenv("CUDA_VISIBLE_DEVICES"));
  fflush(stdout);
  for (;;) {
    pause();
  }
}
