from gozero.cli import main

main()
