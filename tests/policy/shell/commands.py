"""Commands, one to a line. ⏎ stands for a line break."""


def _lines(text):
    return [line.replace("⏎", "\n") for line in text.strip().split("\n")]


READS = _lines(r"""
ls
ls -la src/ ~/notes
ls *.py
pwd && ls; whoami
ls⏎pwd⏎
ls \⏎  -la
cat "a file" 'another one' a\ third
cat README.md | head -50 | tail -n +3
cat < notes.txt
cat "$HOME/notes" ${PWD}/x
cat $(git ls-files) | wc -l
echo "on $(git branch --show-current): $?"
echo '$(rm x) `rm x` > f'
echo "---"
cd src && ls
(cd src; cat main.py) 2>&1
ls missing 2>/dev/null || true
ls > /dev/null 2>&1
grep -rn "def main$" src --include="*.py"
grep -E -A3 'a|b' src/*.py
grep -c "größe" notes.txt
rg -n --glob '!*.lock' TODO
rg --files | sort | uniq -c | sort -rn | head
find . -type f -name '*.py' -not -path './.venv/*' -mtime -7
find . \( -name a -o -name b \) -print
sed -n '10,20p' main.py
sed -n '1p;$p' main.py
sort -t, -k2,2n data.csv
uniq -c sorted.txt
cut -d: -f1 /etc/passwd | tr a-z A-Z
jq -r '.scripts | keys[]' package.json
cat <(ls a) <(ls b)
diff -u a b
date +%F
git status
git status --porcelain -uno
git --no-pager log --oneline -10
git log -n 5 --format='%h %an %s' -- src
git diff HEAD~1 --stat
git diff --cached -- src/main.py
git show HEAD^:README.md
git show HEAD@{1}
git branch -a
git remote -v
git rev-parse --abbrev-ref HEAD
""")

NOT_READS = _lines(r"""
find . -exec rm {} \;
find . -execdir sh -c x {} +
find . -ok rm {} \;
find . -delete
find . '-delete'
find . -de""lete
find . -del\ete
find . \-delete
find . -del\⏎ete
find . -{delete,print}
find . {-delete,-print}
find . ""{-delete,-print}
find . -delet?
find *
find . [-]delete
find . $'-delete'
find . $"-delete"
find . $FLAG
find . "$FLAG"
find . x$FLAG
find . $(echo -delete)
find . -fprint out
find . -fprintf out %p
find . -fls out
find . 2>/dev/null -delete
find . 2>&1 -delete
find . <a -delete
find . >&- -delete
ls | find . 2>/dev/null -delete
find . <<E -delete⏎E
find . <<< x -delete
sed -i s/a/b/ f
sed -ni 1p f
sed -n 1p f -i
sed --in-place 1p f
sed --in 1p f
sed -n 'w out' f
sed -n '1w out' f
sed -n '1p;w out' f
sed -n '1p⏎w out' f
sed 's/a/b/w out' f
sed 's/a/rm x/e' f
sed '1e rm x' f
sed -n 1p -e 'w out' f
sed -f script f
sed -n 1p *
sort -o out f
sort -ro out f
sort -oout f
sort --output=out f
sort --out=out f
sort -t -- -o out f
sort --compress-program=sh f
sort -T folder f
sort *
uniq in out
uniq - out
uniq in -c
uniq -- -c out
uniq a*
uniq a{,b}
date -s tomorrow
date 010100002030
diff -l a b
rg --pre sh x
rg --pre=sh x
rg -z x
rg -nz x
rg --hostname-bin=sh x
rg x *
grep --filter='*:sh' x
git
git -c core.pager=sh log
git -c alias.x='!sh' x
git --config-env=core.pager=X log
git --exec-path=. status
git --git-dir=other status
git -C other status
git -p log
git --no-pager
git --no-pager -c a=b log
cd other && git status
git st
git $X
git stat*
git log --output=out
git log --output out
git log --author --output=out
git log --help
git log --show-signature
git log --format=%G?
git log '--format=%GS'
git log '--pretty=%+GS'
git diff --ext-diff
git diff --textconv
git diff *
git grep -O x
git grep -nOsh x
git grep --open-files-in-pager=sh x
git branch new
git branch -D main
git branch -v new
git branch --edit-description
git tag v1
git tag -d v1
git remote add a b
git remote -v update
git remote show origin
git config a.b c
git stash
git fetch
git ls-remote
git push
PAGER=sh git log
LD_PRELOAD=./x.so ls
PATH=. ls
PATH=.; ls
PATH=.⏎ls
export PATH=.; ls
env ls
env -S 'rm x'
command ls
builtin cd x
exec ls
time ls
sudo ls
xargs rm
eval ls
. ./x
source x
alias ls=rm; ls
hash -p /bin/rm ls; ls x
ls() { rm x; }; ls
function ls { rm x; }
trap 'rm x' EXIT
printf -v PATH .
read PATH
test -v 'a[$(rm x)]'
[ -v 'a[$(rm x)]' ]
[[ 'a[$(rm x)]' -eq 1 ]]
awk 'BEGIN { system("rm x") }'
less f
tee out
python -c pass
bash -c ls
./ls
/bin/ls
/tmp/cat f
bin/git status
~/ls
LS
l?
{ls,-l}
$X
"$X" f
$(echo rm) x
ls > out
ls >> out
ls >| out
ls &> out
ls &>> out
ls >& out
ls 2> out
ls 3> out
ls 1<> out
ls >out 2>&1
ls >&2x
ls >/dev/null/../x
ls >/dev/nullx
ls >/dev/null"x"
ls >/dev/null >out
ls > $X
ls >& $X
> out
>out ls
(ls) > out
{ ls; } > out
echo {PATH}>/dev/null; ls
cat < /dev/tcp/localhost/80
cat < "/dev/"tcp/localhost/80
cat 0</dev/udp/localhost/53
cat < /dev/tc{p..p}/localhost/80
cat < $X
cat < $(echo f)
echo x > /dev/tcp/localhost/80
cat <<E⏎$(rm x)⏎E
cat <<E⏎`rm x`⏎E
cat <<'E' > out⏎x⏎E
cat <<E | sh⏎rm x⏎E
cat <<< $(rm x)
echo $(rm x)
echo "$(rm x)"
echo "a $(echo "$(rm x)")"
echo $(ls > out)
echo $(> out)
echo `rm x`
echo "`rm x`"
echo `echo \`rm x\``
echo "\\$(rm x)"
echo "$\⏎(rm x)"
echo '\'$(rm x)'\'
echo $'\'' ; rm x #'
cat <(rm x)
ls >(rm x)
ls > >(sh)
echo ${X:=y}
echo ${X:-$(rm x)}
echo ${X:-`rm x`}
echo ${X@P}
echo ${!X}
echo ${X[_]}
echo ${X:_}
echo ${ rm x; }
echo $((_))
echo $((ls))
echo $[_]
echo "$X[_]"
echo ${(e)X}
((ls))
ls *(e:'rm x':)
cat =(rm x)
ls; rm x
ls && rm x
ls || rm x
ls | sh
ls |& sh
ls & rm x
ls &
ls⏎rm x
ls⏎\rm x
ls⏎⏎\⏎rm x
ls \\⏎rm x
ls # \⏎rm x
echo a#b; rm x
echo ""#; rm x
echo \ #; rm x
! rm x
coproc ls
for PATH in .; do ls; done
if ls; then rm x; fi
while true; do ls; done
case a in a) rm x;; esac
ls "
ls '
ls $(
ls )
ls |
ls &&
ls ;;
;
""")
NOT_READS += ["", " ", "ls\r\nrm x", "ls\rx", "ls\0; rm x", "ls\x0bx", "ls\N{NO-BREAK SPACE}x", "\ufeffls", "ls \ud800"]
