configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_subdirectory(tools)
add_subdirectory(fuzz)
add_subdirectory(unit)
