add_folder(config USES core os planner POSIX_ONLY config/server/)
