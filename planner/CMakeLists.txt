add_library(drover_planner STATIC
  bailiff.cpp board.cpp calendar.cpp diagnosis.cpp estate.cpp fairshare.cpp forecast.cpp line.cpp
  nearest.cpp openings.cpp
  outlook.cpp parties.cpp pass.cpp planner.cpp predictor.cpp priority.cpp profile.cpp
  rehearsal.cpp runs.cpp standings.cpp targets.cpp timeline.cpp timeline_future.cpp usher.cpp
  logs/accounting_log.cpp logs/replay.cpp logs/score.cpp logs/swf.cpp logs/workload.cpp)
target_link_libraries(drover_planner PUBLIC drover_core PRIVATE date::date-tz)
