add_library(drover_core STATIC
  access.cpp admission.cpp alteration.cpp archive.cpp array.cpp cluster.cpp framing.cpp ids.cpp interruption.cpp
  job.cpp job_control.cpp job_spec.cpp job_status.cpp mail.cpp notice.cpp
  launch_record.cpp lifecycle.cpp members.cpp node.cpp node_strangers.cpp outcome_text.cpp
  placeholders.cpp placement.cpp policy.cpp prerequisites.cpp protocol.cpp queue.cpp quotas.cpp reservation.cpp
  reservation_checks.cpp resources.cpp room_index.cpp text.cpp units.cpp
  wire_agent.cpp wire_client.cpp wire_environment.cpp wire_server.cpp)
target_link_libraries(drover_core PUBLIC fmt::fmt tl::expected ${MSGPUCK_LIBRARY})
