from ascdbg.cli import main

main()
