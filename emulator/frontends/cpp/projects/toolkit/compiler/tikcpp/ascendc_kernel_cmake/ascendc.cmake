# Older projects include this file by its path in the toolkit, in place of `find_package(ASC)`.
find_package(ASC REQUIRED)
