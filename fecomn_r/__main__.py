from fecomn_r.cli import main

main()
