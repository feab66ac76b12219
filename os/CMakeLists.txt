add_folder(os USES core)
