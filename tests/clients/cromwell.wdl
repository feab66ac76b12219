version 1.0

task on_slurm {
  input { String line }
  command <<< ~{line} >>>
  runtime { backend: "Slurm" }
  output { String printed = read_string(stdout()) }
}

task on_torque {
  input { String line }
  command <<< ~{line} >>>
  runtime { backend: "Torque" }
}

workflow trial {
  input { String folder }
  call on_slurm as square { input: line = "echo $((3 * 3 * SLURM_CPUS_PER_TASK))" }
  call on_torque as total { input: line = "echo $((" + square.printed + " + PBS_NP)) >" + folder + "/total" }
  call on_slurm as broken_slurm { input: line = "exit 3" }
  call on_torque as broken_torque { input: line = "exit 3" }
  call on_slurm as endless_slurm { input: line = "touch " + folder + "/slurm.began; sleep 600" }
  call on_torque as endless_torque { input: line = "touch " + folder + "/torque.began; sleep 600" }
}
