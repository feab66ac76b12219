/* Uses Slurm's library for PMI-2 to learn a key of the next rank, a value of the node's first rank,
   and a value of each neighbour in the ring. */
#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MUST(call)                          \
  if ((call) != PMI2_SUCCESS) {             \
    fprintf(stderr, "%s failed\n", #call);  \
    return 1;                               \
  }

int main(void) {
  int is_spawned = 0, size = 0, rank = 0, program = 0, length = 0, is_found = 0, place = 0;
  char job[256], key[32], own[32], next[32], first[32], left[32], right[32], map[1024];
  MUST(PMI2_Init(&is_spawned, &size, &rank, &program));
  MUST(PMI2_Job_GetId(job, sizeof job));
  MUST(PMI2_Info_GetJobAttr("PMI_process_mapping", map, sizeof map, &is_found));

  snprintf(own, sizeof own, "r%d", rank);
  snprintf(key, sizeof key, "key%d", rank);
  MUST(PMI2_KVS_Put(key, own));
  MUST(PMI2_KVS_Fence());
  snprintf(key, sizeof key, "key%d", (rank + 1) % size);
  MUST(PMI2_KVS_Get(job, PMI2_ID_NULL, key, next, sizeof next, &length));

  if (strcmp(getenv("SLURM_LOCALID"), "0") == 0) {
    MUST(PMI2_Info_PutNodeAttr("first", own));
  }
  MUST(PMI2_Info_GetNodeAttr("first", first, sizeof first, &is_found, 1));
  MUST(PMIX_Ring(own, &place, &size, left, right, sizeof left));

  printf("%d of %d %s: next %s, first %s, ring %s %d %s\n", rank, size, map, next, first, left,
         place, right);
  MUST(PMI2_Finalize());
  return 0;
}
