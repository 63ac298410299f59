<testsuite name="s"><testcase name="a" time="1"><failure message="m">Ran 0 tests</failure></testcase></testsuite>
