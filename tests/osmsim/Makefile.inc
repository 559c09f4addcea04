# The tests of osmsim.
