# From the top of a clone, with crossmem's environment active: vhs demo/demo.tape
Output demo/demo.gif
Set Shell bash
Set Width 1240
Set Height 600
Set FontSize 16
Set FontFamily "DejaVu Sans Mono"
Set Padding 20
Set Framerate 12
Set TypingSpeed 35ms

Hide
Type "python -m demo --shell" Enter
Wait /checkout \$/
Type "clear" Enter
Sleep 500ms
Show

Type "crossmem setup --no-semantic" Enter
Wait+Screen /reaches them/
Sleep 3s
Hide
Type "clear" Enter
Show
Type "crossmem recall --budget 400   # what every tool is given here" Enter
Sleep 5s
Hide
Type "clear" Enter
Show
Type "crossmem search postgres -n 4   # every tool, every project" Enter
Sleep 4s
Hide
Type "clear" Enter
Show
Type "crossmem review --list" Enter
Sleep 6s
